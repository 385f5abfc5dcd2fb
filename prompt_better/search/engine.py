"""Our client as a DSPy language model."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import dspy
from dspy import lm15

from prompt_better.errors import PromptBetterError
from prompt_better.files import digest
from prompt_better.models import Client
from prompt_better.render import Request
from prompt_better.render.request import turn
from prompt_better.runtime.own_prompts import teacher_sampling


class Abort(BaseException):
    """Carries an error past DSPy, which would score an `Exception` as 0 and go on."""

    def __init__(self, error: PromptBetterError) -> None:
        self.error = error


@contextmanager
def abort_on_error() -> Iterator[None]:
    try:
        yield
    except PromptBetterError as error:
        raise Abort(error) from error


class ClientEngine:
    supports_response_schema = True
    supported_params = frozenset({"response_format", "temperature", "max_tokens"})

    def __init__(self, client: Client, max_chars: int | None) -> None:
        self.client, self._max_chars = client, max_chars
        self._draws: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def complete(self, request: lm15.Request) -> lm15.Response:
        messages = [turn("system", request.system)] if request.system else []
        messages += [turn(m.role, m.text or "") for m in request.messages]
        wanted, schema = request.config.response_format or {}, None
        if "schema" in wanted:
            schema = {"name": "reply", "strict": True, "schema": wanted["schema"]}
            schema = capped(schema, self._max_chars) if self._max_chars else schema
        temperature = request.config.temperature
        if temperature is None:
            temperature = self.client.endpoint.temperature
        ours = Request(messages, schema, teacher_sampling(self.client.endpoint, temperature))
        with self._lock:  # A repeated call wants another draw, and a resumed run the same ones.
            key = digest(ours.body(""))
            draw, self._draws[key] = self._draws[key], self._draws[key] + bool(temperature)
        with abort_on_error():
            reply = self.client.complete(ours, draw)
        # DSPy would repair a cut-off reply and adopt it; an empty one it rejects.
        text = reply.text if reply.ending == "stop" else ""
        return lm15.Response(
            id=None,
            model=request.model,
            message=lm15.Message.assistant(text),
            finish_reason="stop",
            usage=lm15.Usage(reply.prompt_tokens, reply.completion_tokens),
        )


def as_lm(client: Client, temperature: float | None, max_chars: int | None = None) -> dspy.LM:
    """Named by its role, since DSPy draws conclusions from a model's name."""
    engine = ClientEngine(client, max_chars)
    return dspy.LM(client.role, engine=engine, temperature=temperature, cache=False, num_retries=0)


def capped(schema: dict[str, Any], max_chars: int) -> dict[str, Any]:
    """The schema with a limit on each text, which stops a small teacher from rambling."""
    properties = {
        name: value | {"maxLength": max_chars} if value.get("type") == "string" else value
        for name, value in schema["schema"]["properties"].items()
    }
    return schema | {"schema": schema["schema"] | {"properties": properties}}
