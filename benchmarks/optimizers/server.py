"""llama.cpp on one thread in a process of its own, whose CPU time is the model's time."""

from __future__ import annotations

import multiprocessing
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from prompt_better.models.embedded import start_server
from prompt_better.models.weights import find_gguf
from prompt_better.progress import SILENT

# Wide enough that no peer fails for lack of room.
CONTEXT_SIZE = 8192


@dataclass(frozen=True)
class Upstream:
    url: str
    key: str
    clock: Callable[[], float]


@contextmanager
def serving(model: str) -> Iterator[Upstream]:
    """A fresh server, so that no contender inherits another's prompt cache."""
    context, key = multiprocessing.get_context("spawn"), secrets.token_hex(16)
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(find_gguf(model, SILENT), key, theirs))
    child.start()
    theirs.close()
    try:
        process = psutil.Process(child.pid)
        yield Upstream(ours.recv(), key, lambda: sum(process.cpu_times()[:2]))
    finally:
        child.kill()
        child.join()


def _serve(gguf: Path, key: str, parent: Connection) -> None:
    server = start_server(gguf, CONTEXT_SIZE, 1, key)
    parent.send(server.listening_address)
    parent.poll(None)  # Returns when the parent is gone.
