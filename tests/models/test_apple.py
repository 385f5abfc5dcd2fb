"""Apple's model from Python: through `apple:` with a scripted SDK, and through a bridge."""

import json
import sys
from types import ModuleType, SimpleNamespace

import pytest

from prompt_better.models import ModelSession, context_window
from prompt_better.render import Renderer
from prompt_better.settings import EndpointConfig, Settings
from tests.support import parity
from tests.support.corpus import LABEL, TEXT, corpus, field, prompt
from tests.support.swift import driver, needs_swift

DEMO = {"inputs": {"text": "gone"}, "output": {"label": "lost"}}
SPEC = prompt(
    "Sorter",
    "Sort.\n\n{{text}}",
    [TEXT],
    [LABEL],
    config={"temperature": 0},
    demos={"fixed": [DEMO]},
)
CASES = [{"inputs": {"text": text}, "reference_output": {"label": "lost"}} for text in "ab"]


class FoundationModelsError(Exception):
    pass


class ScriptedSdk(ModuleType):
    """The calls of `apple_fm_sdk` 0.2.1 that we make, with its parameters' names."""

    FoundationModelsError = FoundationModelsError
    SamplingMode = SimpleNamespace(greedy=lambda: "greedy")

    def __init__(self):
        super().__init__("apple_fm_sdk")
        self.calls, self.reply, self.availability = [], '{"label": "lost"}', (True, None)
        self.Transcript = self.LanguageModelSession = self

    def SystemLanguageModel(self):
        return SimpleNamespace(is_available=lambda: self.availability, context_size=8192)

    def GenerationOptions(self, sampling=None, temperature=None, maximum_response_tokens=None):
        return {
            "sampling": sampling,
            "temperature": temperature,
            "max_tokens": maximum_response_tokens,
        }

    async def from_dict(self, document):
        roles = {"instructions": "system", "user": "user", "response": "assistant"}
        return [
            [roles[entry["role"]], entry["contents"][0]["text"]]
            for entry in document["transcript"]["entries"]
        ]

    def from_transcript(self, transcript, model=None, tools=None):
        async def respond(prompt, generating=None, *, schema=None, json_schema=None, options=None):
            self.calls.append(
                {"turns": [*transcript, ["user", prompt]], "schema": json_schema, **options}
            )
            if isinstance(self.reply, Exception):
                raise self.reply
            return SimpleNamespace(to_json=lambda: self.reply) if json_schema else self.reply

        return SimpleNamespace(respond=respond)


@pytest.fixture
def sdk(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "apple_fm_sdk", sdk := ScriptedSdk())
    project.prompt(SPEC, CASES)
    project.settings(student={"model": "apple:", "max_retries": 0})
    return sdk


def test_apple_gets_real_turns_and_the_report_names_the_system(project, sdk):
    report = project.report("evaluate")
    usage = report["usage"]["student"]
    assert (report["accuracy"], usage["context_size"], usage["caveats"]) == (1, 8192, [])
    assert usage["weights"].startswith("apple-fm-sdk ")
    rendered = project.render({"text": "a"})["messages"]
    assert sdk.calls[0]["turns"] == [[turn["role"], turn["content"]] for turn in rendered]
    assert (sdk.calls[0]["sampling"], sdk.calls[0]["max_tokens"]) == ("greedy", 500)


def test_what_the_sdk_cannot_send_is_refused_or_reported(project, sdk):
    project.prompt(SPEC, config={"temperature": 0.5, "top_p": 0.9})
    outcome = project.run("evaluate")
    assert (outcome.code, sdk.calls) == (1, [])
    assert "drops top_p and top_k" in outcome.err
    project.prompt(SPEC, outputs=[field("note", optional=True), LABEL])
    for _ in ("asked", "replayed"):
        report = project.report("evaluate")
        assert "cannot ask for null" in report["usage"]["student"]["caveats"][0]
        assert report["evaluations"][0]["candidate_output"] == {"note": None, "label": "lost"}


@pytest.mark.parametrize(
    ("name", "message", "outcome"),
    [
        ("ExceededContextWindowSizeError", "", "overflow"),
        ("GuardrailViolationError", "", "refused"),
        ("RefusalError", "", "refused"),
        ("DecodingFailureError", "", "invalid"),
        ("RateLimitedError", "", "error"),
        ("GenerationError", "contextSizeExceeded", "overflow"),
    ],
)
def test_the_sdks_errors_keep_their_meaning(project, sdk, name, message, outcome):
    sdk.reply = type(name, (FoundationModelsError,), {})(message)
    assert project.run("evaluate", "--json").json["Sorter"]["outcomes"] == {outcome: 2}


def test_a_missing_model_or_sdk_says_what_to_do(project, sdk, monkeypatch):
    sdk.availability = (False, SimpleNamespace(name="MODEL_NOT_READY"))
    assert "MODEL_NOT_READY. Turn on Apple Intelligence" in project.run("evaluate").err
    monkeypatch.setitem(sys.modules, "apple_fm_sdk", None)
    assert ("prompt-better[apple]" if sys.platform == "darwin" else "needs macOS") in project.run(
        "evaluate"
    ).err


def inlined(schema, definitions):
    """Without references, and without the mark of what the report's caveat is about."""
    if not isinstance(schema, dict):
        return schema
    target = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    members = (target | schema).items()
    return {
        k: inlined(v, definitions)
        for k, v in members
        if k not in ("$ref", "$defs", "x-explicit-nil")
    }


@needs_swift
def test_apple_is_given_the_turns_and_schema_that_an_app_gives(sdk):
    for index, (_, cases) in enumerate(corpus()):
        spec, inputs = parity.specs()[index], cases[-1]["inputs"]
        greedy = spec.replace(config=spec.config.replace(temperature=0))
        with ModelSession(Settings(), None) as models:
            models.client(EndpointConfig(model="apple:")).complete(Renderer(greedy).render(inputs))
        (app,), ours = driver.run({"prompt": index, "inputs": inputs})[0]["calls"], sdk.calls[-1]
        assert ours["turns"] == app["turns"]
        assert inlined(ours["schema"], ours["schema"].get("$defs")) == inlined(app["schema"], {})


def serve_bridge(project, listing, model="apple-intelligence"):
    """A scripted model that also answers `/v1/models`. Gives the paths that were asked for."""
    server, asked = project.serve(lambda body: {"label": "lost"}, model=model), []

    def do_get(handler):
        asked.append(handler.path)
        data = json.dumps(listing).encode()
        handler.send_response(200 if listing else 404)
        handler.send_header("Content-Length", str(len(data)))
        handler.end_headers()
        handler.wfile.write(data)

    server._server.RequestHandlerClass.do_GET = do_get
    project.prompt(SPEC, CASES)
    return server, asked


def test_a_bridges_build_is_recorded_and_keys_the_journal(project):
    device = {"id": "apple-intelligence", "os_build": "26.4 (25E246)", "context_size": 8192}
    server, asked = serve_bridge(project, {"data": [device]})
    usage = project.report("evaluate")["usage"]["student"]
    assert "26.4 (25E246)" in usage["weights"]
    assert (usage["context_size"], asked) == (8192, ["/v1/models"])
    assert project.report("evaluate")["usage"]["student"]["replayed"] == 2
    device["os_build"] = "27.0 (26A1)"
    assert project.report("evaluate")["usage"]["student"]["replayed"] == 0
    for keys, window in (
        ({}, 8192),
        ({"context_size": 2000}, 2000),
        ({"context_size": 9000}, 8192),
    ):
        assert (
            context_window(EndpointConfig(model=device["id"], base_url=server.url, **keys))
            == window
        )


@pytest.mark.parametrize(
    "listing", [None, "text", {"data": []}, {"data": [{"id": "x", "context_size": "big"}]}]
)
def test_another_bridge_still_works_and_the_report_warns(project, listing):
    _, asked = serve_bridge(project, listing)
    report = project.report("evaluate")
    assert (report["accuracy"], report["usage"]["student"]["weights"], len(asked)) == (1, None, 1)
    assert "names no OS build" in report["usage"]["student"]["caveats"][0]


def test_an_ordinary_server_is_not_asked_for_its_models(project):
    _, asked = serve_bridge(project, None, model="m")
    assert (project.report("evaluate")["accuracy"], asked) == (1, [])
