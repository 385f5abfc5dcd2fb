"""llama.cpp in a process of its own, whose CPU time is the model's time."""

from __future__ import annotations

import multiprocessing
import secrets
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Annotated

import httpx2
import psutil
import typer

from prompt_better.models.embedded import find_gguf, start_server
from prompt_better.progress import SILENT

# Wide enough that no peer fails for lack of room.
CONTEXT_SIZE = 8192
ServerCommand = Annotated[
    str | None, typer.Option(help="A llama-server command. Default: the embedded llama.cpp.")
]
Threads = Annotated[int, typer.Option(help="More than one needs an otherwise idle machine.")]
Started = Iterator[tuple[str, int | None]]


@dataclass(frozen=True)
class Upstream:
    url: str
    key: str
    clock: Callable[[], float]


@dataclass(frozen=True)
class Server:
    command: str | None
    threads: int

    @property
    def name(self) -> str:
        return f"{'llama-server' if self.command else 'embedded'} -t {self.threads}"

    @contextmanager
    def serving(self, model: str) -> Iterator[Upstream]:
        """A fresh process, so that no contender inherits another's prompt cache."""
        gguf, key = find_gguf(model, SILENT), secrets.token_hex(16)
        start = partial(_llama_server, self.command) if self.command else _embedded
        with start(gguf, self.threads, key) as (url, pid):
            process = psutil.Process(pid)
            yield Upstream(url, key, lambda: sum(process.cpu_times()[:2]))


@contextmanager
def _llama_server(command: str, gguf: Path, threads: int, key: str) -> Started:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"-t {threads} -np 1 -c {CONTEXT_SIZE} --host 127.0.0.1 --port {port} --api-key {key}"
    arguments = [*shlex.split(command), *flags.split(), "--log-disable", "-m", str(gguf)]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(arguments) as child:
        try:
            while not _is_ready(url):
                if child.poll() is not None:
                    raise subprocess.CalledProcessError(child.returncode, command)
                time.sleep(0.1)
            yield url, child.pid
        finally:
            child.kill()


def _is_ready(url: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False


@contextmanager
def _embedded(gguf: Path, threads: int, key: str) -> Started:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(gguf, threads, key, theirs))
    child.start()
    theirs.close()
    try:
        yield ours.recv(), child.pid
    finally:
        child.kill()
        child.join()


def _serve(gguf: Path, threads: int, key: str, parent: Connection) -> None:
    server = start_server(gguf, CONTEXT_SIZE, threads, key)
    parent.send(server.listening_address)
    parent.poll(None)  # Returns when the parent is gone.
