"""Generated TypeScript's `run`, against a server on loopback."""

import time

import pytest

from tests.support import parity
from tests.support.scripted import HANG_UP, Raw, completion, failure
from tests.support.toolchains import needs
from tests.support.typescript import driver

pytestmark = needs("tsc", "node")

KEY = "canary-123"
TRIAGE = {"team": "billing", "urgent": True, "device": None}


def run(model, **keys):
    endpoint = {"baseUrl": f"{model.url}/", "model": "m", "apiKey": KEY}
    command = {"prompt": parity.number_of("TicketTriage"), "inputs": {"text": "Hi"}}
    (outcome,) = driver.run(command | {"endpoint": endpoint} | keys)
    return outcome


def test_it_sends_the_measured_request(project):
    model, history = project.serve(lambda body: TRIAGE), [{"role": "user", "content": "Hello?"}]
    assert run(model, history=history) == {"answer": TRIAGE}
    expected = parity.exchange(parity.number_of("TicketTriage"), {"text": "Hi"}, "", history)
    assert model.requests == [expected.body]
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (failure(401, f"{KEY} is wrong"), "server", "(HTTP 401): [key] is wrong"),
        (Raw(b"<html>"), "server", "<html>"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), "server", "HTTP 307"),
        (completion('{"team": ', "length"), "cutOff", "max_tokens"),
        (completion(None, refusal="No."), "refusal", "No."),
        (completion("Billing."), "invalidReply", "not JSON"),
        (HANG_UP, "unreachable", "cannot be reached"),
    ],
)
def test_each_failure_has_its_kind(project, reply, kind, words):
    model = project.serve(lambda body: reply)
    outcome = run(model)
    assert (outcome["error"], len(model.requests)) == (kind, 1)
    assert words in outcome["message"]


def test_a_signal_ends_the_call(project):
    model = project.serve(lambda body: time.sleep(5) or TRIAGE)
    assert run(model, abortAfter=50)["error"] == "TimeoutError"


@pytest.mark.parametrize("inputs", [{}, {"text": 3}])
def test_an_untyped_callers_mistake_is_not_sent(project, inputs):
    model = project.serve(lambda body: TRIAGE)
    assert "text cannot be" in run(model, inputs=inputs)["message"]
    assert model.requests == []
