import json
import socket
import threading

import pytest

from tests import pets
from tests.scripted import Raw, ScriptedModel, failure

VARS = ("--vars", '{"text": "It barks"}')


def test_calls_run_side_by_side(project):
    project.prompt(cases=pets.cases(8))
    barrier = threading.Barrier(4, timeout=30)
    project.serve(lambda body: (barrier.wait(), pets.truth(body))[1])
    assert project.report("evaluate", "--num-threads", 4)["accuracy"] == 1


def test_a_finished_run_is_reused_only_when_asked_and_only_for_its_endpoint(project):
    project.prompt(cases=pets.cases(3))
    first = project.serve(pets.truth)
    project.report("evaluate")
    project.report("evaluate")
    assert len(first.requests) == 6

    assert project.report("evaluate", "--cache")["usage"]["student"]["replayed"] == 3
    assert len(first.requests) == 6
    project.serve(lambda body: {"label": "cat"})
    assert project.report("evaluate", "--cache")["accuracy"] == 0.3333


@pytest.mark.parametrize(
    "hiccup",
    [
        failure(429, headers={"Retry-After": "0"}),
        failure(503, headers={"Retry-After": "0"}),
        failure(200, "upstream gone", code=502),
    ],
)
def test_a_passing_failure_is_retried(project, hiccup):
    project.prompt()
    replies = [hiccup, hiccup, {"label": "dog"}]
    project.serve(lambda body: replies.pop(0), max_retries=2)
    assert project.run("run", *VARS).json == {"label": "dog"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (failure(429, code="insufficient_quota"), "quota is spent"),
        (failure(429, headers={"Retry-After": "80000"}), "quota is spent"),
        (failure(401), "PROMPT_BETTER_STUDENT_API_KEY"),
        (failure(404), "base_url"),
        (failure(400, "maximum context length is 1000"), "overflow"),
        (Raw({"choices": [3]}), "not a chat completion"),
    ],
)
def test_a_lasting_failure_is_not_retried(project, reply, message):
    project.prompt()
    student = project.serve(lambda body: reply, max_retries=3)

    outcome = project.run("run", *VARS)

    assert (outcome.code, len(student.requests)) == (1, 1)
    assert message in outcome.err


def test_a_server_that_is_not_running_is_named(project):
    project.prompt(cases=pets.cases())
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        outcome = project.run("evaluate", "--student-base-url", url, "--student-model", "m")
    assert outcome.code == 1
    assert url in outcome.err


def test_a_rejected_parameter_is_replaced_once(project):
    def picky(body):
        rejected = [name for name in ("max_tokens", "temperature") if name in body]
        return failure(400, param=rejected[0]) if rejected else pets.truth(body)

    project.prompt(cases=pets.cases(3))
    student = project.serve(picky)

    outcome = project.run("evaluate", "--num-threads", 1)

    assert (outcome.code, len(student.requests)) == (0, 5)
    assert student.requests[-1]["max_completion_tokens"] == 40
    assert outcome.err.count("does not accept") == 2


def test_a_key_goes_to_its_own_endpoint_and_nowhere_else(project, monkeypatch):
    monkeypatch.setenv("PROMPT_BETTER_STUDENT_API_KEY", "canary-123")
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "canary-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: canary-openai")
    project.prompt(cases=pets.cases())
    echo = failure(400, "bad request with canary-123")
    student = project.serve(
        lambda b: echo if "purrs" in str(b["messages"][-1]) else {"label": "cat"}
    )
    teacher = project.serve(lambda body: "{}", "teacher")

    outcome = project.run("optimize", "--num-threads", 1)

    assert {headers["authorization"] for headers in student.headers} == {"Bearer canary-123"}
    assert "canary-openai" not in json.dumps(student.headers)
    assert "canary" not in json.dumps(teacher.headers) + outcome.out + outcome.err
    assert "[key]" in outcome.out
    stored = [path for path in project.root.parent.rglob("*") if path.is_file()]
    assert not any(b"canary" in path.read_bytes() for path in stored)


def test_a_redirect_is_not_followed(project):
    project.models.append(elsewhere := ScriptedModel(pets.truth))
    project.prompt()
    project.serve(lambda body: Raw({}, 307, {"Location": f"{elsewhere.url}/chat/completions"}))
    assert (project.run("run", *VARS).code, elsewhere.requests) == (1, [])
