"""A chat endpoint with one answer: `python -m benchmarks.overhead.instant DELAY PORTS`."""

from __future__ import annotations

import asyncio
import json
import re
import sys
from contextlib import suppress

_MESSAGE = {"role": "assistant", "content": '{"label": "a"}'}
_BODY = json.dumps(
    {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "message": _MESSAGE, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 400, "completion_tokens": 6, "total_tokens": 406},
    }
).encode()
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


async def serve(delay: float, ports: int) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                if length := re.search(rb"content-length: (\d+)", head.lower()):
                    await reader.readexactly(int(length[1]))
                if delay:
                    await asyncio.sleep(delay)
                writer.write(_HEAD % len(_BODY) + _BODY)
        writer.close()

    servers = [await asyncio.start_server(answer, "127.0.0.1", 0) for _ in range(ports)]
    print(*(f"http://127.0.0.1:{s.sockets[0].getsockname()[1]}/v1" for s in servers), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1]), int(sys.argv[2])))
