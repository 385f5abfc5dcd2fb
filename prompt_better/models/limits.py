"""A cap on what a server may send back."""

from __future__ import annotations

import time
from collections.abc import Iterator

import httpx2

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
