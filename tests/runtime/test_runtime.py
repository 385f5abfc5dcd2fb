"""Running prompts from Python, and hooks."""

import asyncio
import json
import subprocess
import sys
import threading
from datetime import date

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel

import prompt_better as pb
from prompt_better.runtime.events import QUEUE_SIZE
from tests.support import formats, pets
from tests.support.formats import YAML, toml
from tests.support.scripted import Raw, completion, failure

PURRS = {"text": "It purrs"}
CAT = {"label": "cat"}


@pytest.mark.parametrize(
    ("output", "reply", "value"),
    [
        ("String", "<think>hm</think>\n```a```\n", "```a```"),
        ("BigInt", '{"value": 12345678901234567890123}', 12345678901234567890123),
        ("bigint", "42", 42),
        (
            "prompt_ninja.JsonObjectOutput",
            '```json\n{"a": [1]}\n```',
            pb.JsonObjectOutput({"a": [1]}),
        ),
        ("prompt_ninja.JsonArrayOutput", [1, None], pb.JsonArrayOutput([1, None])),
    ],
)
def test_each_output_contract(project, output, reply, value):
    assert pb.loads_prompt(toml(output), "toml").run(PURRS, pb.ScriptedModel(reply)) == value


def test_a_class_gives_an_instance_and_its_error_goes_back_to_the_model(project):
    formats.with_classes(project)
    prompt = pb.load_prompt(project.write("p.prompt.toml", toml("pet_models.Visit")))
    model = pb.ScriptedModel(
        "Sure!", {"pet": "tom", "day": "2026-07-24"}, {"pet": "Tom", "day": "2026-07-24"}
    )

    result = prompt.complete(PURRS, model)

    assert result.value == sys.modules["pet_models"].Visit(pet="Tom", day=date(2026, 7, 24))
    assert result.attempts == 3
    assert "pet: should start with a capital" in model.calls[2].user
    assert len(model.calls[2].messages) == len(model.calls[0].messages) + 2
    with pytest.raises(pb.OutputError, match="not JSON") as caught:
        prompt.using(retries=1).run(PURRS, pb.ScriptedModel("a", "b", "never asked"))
    assert caught.value.text == "b"


def test_an_output_schema_is_enforced_in_full(project):
    extra = "    code: {type: string, maxLength: 2}\n    seen: {type: string, format: date}\n  required:"
    prompt = pb.loads_prompt(YAML.replace("  required:", extra), retries=0)
    sent = prompt.prepare(PURRS).body["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]["properties"]["code"]["maxLength"]) == (False, 2)
    value = prompt.validate_output(CAT | {"code": None, "seen": "2026-07-24"})
    assert (value.label, value["code"], value.seen) == ("cat", None, date(2026, 7, 24))
    with pytest.raises(pb.OutputError, match=r"code: 'abc' is too long"):
        prompt.validate_output(CAT | {"code": "abc"})


def test_output_model_types_a_prompt_that_declares_nothing(project):
    class Pet(BaseModel):
        label: str

    model = pb.ScriptedModel(CAT)
    assert pb.loads_prompt(YAML.partition("output_schema")[0], output_model=Pet).run(
        PURRS, model
    ) == Pet(**CAT)
    assert "label" in model.calls[0].request.schema["schema"]["properties"]


def test_run_and_arun_send_what_render_shows_and_ask_each_time(project):
    prompt, student = pb.load_prompt(project.prompt()), project.serve(pets.truth)

    async def executor(prepared):
        return pets.truth(prepared.body)

    assert (
        prompt.run(PURRS)
        == asyncio.run(prompt.arun(PURRS))
        == asyncio.run(prompt.arun(PURRS, executor))
        == CAT
    )
    assert student.requests == [project.render(PURRS)] * 2
    with pytest.raises(TypeError, match="Use arun"):
        prompt.run(PURRS, executor)
    student.script = lambda body: completion('{"la', "length")
    with pytest.raises(pb.OutputError, match="max_tokens"):
        prompt.run(PURRS)
    assert len(student.requests) == 3


def events(*pieces, finish="stop"):
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    if finish:
        chunks += [
            {"choices": [{"delta": {}, "finish_reason": finish}]},
            {"usage": {"prompt_tokens": 9, "completion_tokens": 2}},
        ]
    text = "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\r\n\r\n" for chunk in chunks)
    return Raw(text.encode(), headers={"Content-Type": "text/event-stream"})


def test_stream(project):
    prompt = pb.load_prompt(project.write("p.yaml", YAML))
    student = project.serve(lambda body: events('{"label":', ' "cat"}'))

    async def pieces():
        return [piece async for piece in prompt.stream(PURRS)]

    stream = prompt.stream(PURRS)
    assert list(stream) == asyncio.run(pieces()) == ['{"label":', ' "cat"}']
    assert (stream.value, stream.result.input_tokens) == (CAT, 9)
    student.script = lambda body: events("a\u2028b") if body.get("stream") else CAT
    stream = prompt.stream(PURRS)
    assert (list(stream), stream.value) == (["a\u2028b"], CAT)
    student.script = lambda body: failure(400) if body.get("stream") else CAT
    assert project.run("run", "p.yaml", "-s", "text=x", "--stream").json == CAT
    student.script = lambda body: events('{"label": "cat"}', finish=None)
    with pytest.raises(pb.ModelError, match="broke off"):
        list(prompt.stream(PURRS))


def test_openrouter_is_used_only_when_the_settings_name_no_model(project, monkeypatch):
    router = project.serve(lambda body: "a cat")
    (project.root / "prompt-better.json").unlink()
    project.write("prompts/pets.prompt.toml", toml(provider="openrouter"))
    project.write(
        ".env",
        f"OPENROUTER_BASE_URL={router.url}\nOPENROUTER_API_KEY=file\nOPENROUTER_APP_TITLE=Pets",
    )
    monkeypatch.delenv("OPENROUTER_BASE_URL", raising=False)
    monkeypatch.setenv("OPENROUTER_API_KEY", "router-key")
    monkeypatch.setenv("PROMPT_BETTER_STUDENT_API_KEY", "own-key")

    assert project.run("run", "-s", "text=x").out == "a cat\n"
    assert router.requests[0]["model"] == "maker/small"
    assert (router.headers[0]["authorization"], router.headers[0]["x-title"]) == (
        "Bearer router-key",
        "Pets",
    )
    project.write(
        "prompts/pets.dataset.jsonl",
        json.dumps({"inputs": PURRS, "reference_output": {"text": "a cat"}}),
    )
    assert project.report("evaluate")["accuracy"] == 1
    monkeypatch.setenv("OPENROUTER_ALLOWED_MODELS", "a,b")
    assert "OPENROUTER_ALLOWED_MODELS" in project.run("run", "-s", "text=x").err
    own = project.serve(lambda body: "a dog")
    assert project.run("run", "-s", "text=x").out == "a dog\n"
    assert own.headers[0]["authorization"] == "Bearer own-key"
    monkeypatch.setenv("OPENAI_BASE_URL", router.url)
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    project.run("run", "-s", "text=x", "-e", "openai", "-m", "big", "-t", 1)
    assert (router.requests[-1]["model"], router.headers[-1]["authorization"]) == (
        "big",
        "Bearer openai-key",
    )


def test_a_failing_or_stuck_hook_touches_no_one_and_its_queue_is_bounded(project, caplog):
    gate, stuck, seen = threading.Event(), [], []

    def slow(event):
        gate.wait()
        stuck.append(event)

    async def spoiling(event):
        event.messages.clear()
        raise SystemExit

    prompt = pb.loads_prompt(YAML, hooks=[spoiling, seen.append])
    assert prompt.run(PURRS, pb.ScriptedModel("?", CAT)) == CAT
    with pytest.raises(KeyError):
        prompt.run(PURRS, pb.ScriptedModel(KeyError("mine")))
    assert pb.drain(5)
    assert [event.type for event in seen] == ["request", "retry", "response", "request", "error"]
    assert (seen[2].output, seen[2].run_id, seen[4].error_type) == (CAT, seen[0].run_id, "KeyError")

    dropped, prompt = pb.dropped_events(), prompt.using(hooks=[slow], executor=lambda _: CAT)
    assert all(prompt.run(PURRS) == CAT for _ in range(QUEUE_SIZE))
    gate.set()
    assert pb.drain(5)
    assert (len(stuck), pb.dropped_events() - dropped) == (QUEUE_SIZE, QUEUE_SIZE)
    assert "too slow" in caplog.text


def test_built_in_hooks_keep_content_out_unless_told(project):
    verdict = {"rationale": "Right.", "score": 1}
    teacher, exporter, provider = (
        project.serve(lambda body: verdict, "teacher"),
        InMemorySpanExporter(),
        TracerProvider(),
    )
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    records, grades, none, every = [], [], [], []
    usage = pb.UsageHook(records.append)
    hooks = [
        usage,
        pb.RunLog("logs/plain.jsonl"),
        pb.RunLog("logs/full.jsonl", content=True),
        pb.OpenTelemetryHook(provider),
        pb.JudgeHook(grades.append, every=2),
        pb.Sampled(none.append, 0),
        pb.Sampled(every.append, 1),
    ]
    reply = pb.Reply(ending="stop", text=json.dumps(CAT), prompt_tokens=1000, completion_tokens=100)
    prompt = pb.loads_prompt(YAML, hooks=hooks, model="gpt-4o-mini", retries=0)
    with provider.get_tracer("app").start_as_current_span("handler") as handler:
        for _ in range(3):
            prompt.run(PURRS, lambda _: reply)
        with pytest.raises(pb.OutputError):
            prompt.run(PURRS, lambda _: "It purrs, so a cat")
    assert pb.drain(20)

    assert (usage.runs, usage.input_tokens, len(records)) == (4, 3000, 4)
    assert usage.cost == pytest.approx(3 * (1000 * 0.15 + 100 * 0.6) / 1e6)
    plain, full = (
        (project.root / "logs" / name).read_text() for name in ("plain.jsonl", "full.jsonl")
    )
    assert [json.loads(line)["type"] for line in plain.splitlines()] == ["response"] * 3 + ["error"]
    assert json.loads(full.splitlines()[0])["inputs"] == PURRS
    spans = [span for span in exporter.get_finished_spans() if span.name != "handler"]
    assert [span.parent.span_id for span in spans] == [handler.context.span_id] * 4
    assert [span.status.is_ok for span in spans] == [True, True, True, False]
    assert "purrs" not in plain + "".join(span.to_json() for span in spans) + repr(grades + records)
    assert ([grade.score for grade in grades], len(teacher.requests)) == ([1], 1)
    assert (len(none), len(every)) == (0, 8)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys; from prompt_better import Prompt, load_prompt; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"dspy", "openai", "numpy", "fastapi", "jinja2", "genai_prices"}.isdisjoint(loaded)
