"""Counts what a contender asks of a model, and replays what is on tape at its recorded cost."""

from __future__ import annotations

import hashlib
import json
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx2
from pydantic import BaseModel

from benchmarks.optimizers.server import Upstream


class Cost(BaseModel):
    calls: int = 0
    prompt_tokens: int = 0
    computed_tokens: int = 0
    """Prompt tokens that missed the prefix cache, and reply tokens."""
    seconds: float = 0.0
    longest_call: int | None = None
    """In tokens, with its reply."""


class Meter:
    url = ""

    def __init__(self, upstream: Upstream, tape: Path) -> None:
        self._upstream, self._cost = upstream, Cost()
        self._lock = threading.Lock()
        self._http = httpx2.Client(timeout=None, trust_env=False)
        self.load(tape)

    def load(self, tape: Path) -> None:
        """Replay from this tape from now on, and record on it."""
        self._tape = tape
        self._recorded: dict[str, deque[dict[str, Any]]] = defaultdict(deque)
        for line in tape.read_bytes().splitlines() if tape.exists() else []:
            with suppress(ValueError):  # A line that a kill cut short.
                entry = json.loads(line)
                self._recorded[entry["key"]].append(entry)

    def take(self) -> Cost:
        """The cost since the last time that it was taken."""
        cost, self._cost = self._cost, Cost()
        return cost.model_copy(update={"seconds": round(cost.seconds, 1)})

    def answer(self, body: bytes) -> dict[str, Any]:
        key = hashlib.sha256(body).hexdigest()
        with self._lock:
            entry = self._recorded[key].popleft() if self._recorded[key] else self._ask(key, body)
            usage = entry["reply"].get("usage", {})
            tokens = usage.get("total_tokens", 0)
            cached = usage.get("prompt_tokens_details", {}).get("cached_tokens", 0)
            self._cost.calls += 1
            self._cost.prompt_tokens += usage.get("prompt_tokens", 0)
            self._cost.computed_tokens += tokens - cached
            self._cost.longest_call = max(self._cost.longest_call or 0, tokens)
            self._cost.seconds += entry["seconds"]
        return entry

    def _ask(self, key: str, body: bytes) -> dict[str, Any]:
        upstream = self._upstream
        started = upstream.clock()
        response = self._http.post(
            f"{upstream.url}/v1/chat/completions",
            content=body,
            headers={"Authorization": f"Bearer {upstream.key}"},
        )
        entry = {"key": key, "status": response.status_code, "reply": response.json()}
        entry["seconds"] = upstream.clock() - started
        with self._tape.open("a", encoding="utf-8") as tape:
            tape.write("\n" + json.dumps(entry))
        return entry


@contextmanager
def metered(upstream: Upstream, tape: Path) -> Iterator[Meter]:
    meter = Meter(upstream, tape)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            entry = meter.answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(entry["status"])
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(entry["reply"]).encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        meter.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield meter
        finally:
            server.shutdown()
