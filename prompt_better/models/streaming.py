"""Reading a server's reply as it arrives: its size limit, and a stream's events."""

from __future__ import annotations

import json
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any, Protocol, runtime_checkable

import httpx2

from prompt_better.models.backend import Reply

MAX_REPLY_BYTES = 4 << 20


class OversizedReplyError(httpx2.TransportError):
    def __init__(self) -> None:
        super().__init__(f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MB")


class _Capped(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, seconds: float) -> None:
        self._stream, self._deadline = stream, time.monotonic() + seconds

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise OversizedReplyError
            if time.monotonic() > self._deadline:  # A trickle never trips the read timeout.
                raise httpx2.ReadTimeout("the reply took too long")
            yield chunk

    def close(self) -> None:
        self._stream.close()


def cap_reply(response: httpx2.Response, seconds: float) -> None:
    """A response hook. We ask for no compression, so none is undone."""
    response.headers.pop("content-encoding", None)
    if isinstance(response.stream, httpx2.SyncByteStream):
        response.stream = _Capped(response.stream, seconds)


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
