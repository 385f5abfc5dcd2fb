"""What answers a prompt in place of a model: your own function, or a script for tests."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prompt_better.errors import ModelError
from prompt_better.models import Reply
from prompt_better.render import Request
from prompt_better.render.request import ChatMessage
from prompt_better.spec import PromptConfig
from prompt_better.spec.values import as_data, to_text


@dataclass(frozen=True)
class PreparedPrompt:
    """A request that is ready to be sent."""

    name: str
    provider: str
    model: str
    request: Request

    @property
    def messages(self) -> list[ChatMessage]:
        return self.request.messages

    @property
    def system(self) -> str:
        return "\n\n".join(m["content"] for m in self.messages if m["role"] == "system")

    @property
    def user(self) -> str:
        """The last user message."""
        return next((m["content"] for m in reversed(self.messages) if m["role"] == "user"), "")

    @property
    def body(self) -> dict[str, Any]:
        """The body of `POST /chat/completions`."""
        return self.request.body(self.model)


Executor = Callable[[PreparedPrompt], Any]
"""Gives the reply as text, as data or as a `Reply`. For `arun`, it may be async."""


class ScriptedModel:
    """Gives its replies in order. An exception is raised, and a function is called."""

    def __init__(self, *replies: Any) -> None:
        self.calls: list[PreparedPrompt] = []
        self._replies, self._lock = replies, threading.Lock()

    def __call__(self, prepared: PreparedPrompt) -> Any:
        with self._lock:
            self.calls.append(prepared)
            number = len(self.calls)
        if number > len(self._replies):
            raise ModelError(f"The script has no reply {number}, for: {prepared.user!r:.200}")
        reply = self._replies[number - 1]
        if isinstance(reply, BaseException):
            raise reply
        return reply(prepared) if callable(reply) else reply


def send_to(executor: Executor, name: str, body: dict[str, Any]) -> Reply:
    """An executor where a client expects a model."""
    schema = body.get("response_format", {}).get("json_schema")
    sampling = {key: body.get(key) for key in ("temperature", "top_p", "top_k", "max_tokens")}
    config = PromptConfig.model_validate(sampling | {"stop_sequences": body.get("stop")})
    request = Request(body["messages"], schema, config)
    return as_reply(executor(PreparedPrompt(name, "", body.get("model", ""), request)))


def as_reply(result: Any) -> Reply:
    return (
        result if isinstance(result, Reply) else Reply(ending="stop", text=to_text(as_data(result)))
    )
