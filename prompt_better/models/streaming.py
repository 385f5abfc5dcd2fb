"""A streamed chat completion, put together again as it arrives."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterable
from typing import Any, Protocol, runtime_checkable

from prompt_better.models.reply import Reply

Pieces = Generator[str, None, Reply]
STREAMED = {"stream": True, "stream_options": {"include_usage": True}}


@runtime_checkable
class StreamingBackend(Protocol):
    def stream(self, body: dict[str, Any]) -> Generator[str, None, Reply | None]:
        """Gives None if no stream could be opened, so that `send` finds out why."""


def read_events(lines: Iterable[str]) -> Generator[str, None, dict[str, Any] | None]:
    """Yields each piece of text. Returns the whole completion, or None if it broke off."""
    message = {"content": "", "refusal": ""}
    finish = usage = None
    for line in lines:
        if not line.startswith("data:"):
            continue
        if (data := line.removeprefix("data:").strip()) == "[DONE]":
            finish = finish or "stop"
            break
        try:
            event = json.loads(data)
            if event.get("error"):
                return None
            usage = event.get("usage") or usage
            choice = (event.get("choices") or [{}])[0]
            finish, delta = choice.get("finish_reason") or finish, choice.get("delta") or {}
            message = {key: text + (delta.get(key) or "") for key, text in message.items()}
        except (AttributeError, LookupError, TypeError, ValueError):
            return None
        if delta.get("content"):
            yield delta["content"]
    if finish in (None, "error"):
        return None
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def lines_of(chunks: Iterable[bytes]) -> Iterable[str]:
    """Not `splitlines`: JSON strings may hold U+2028 and the like."""
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest + chunk).split(b"\n")
        yield from (line.decode(errors="replace") for line in whole)
    yield rest.decode(errors="replace")
