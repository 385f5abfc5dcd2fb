"""`local:`, which is llama.cpp inside this process."""

from __future__ import annotations

import os
import secrets
import threading
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import Any

from prompt_better.errors import ModelError, import_extra
from prompt_better.models.backend import Backend
from prompt_better.models.http import HttpBackend
from prompt_better.models.reply import Reply
from prompt_better.models.weights import file_hash, find_gguf
from prompt_better.progress import Progress
from prompt_better.settings import LOCAL, EndpointConfig

_PROMPT_CACHE_MIB = 1024
_NO_TIMEOUT = 86_400


def start_server(gguf: Path, context_size: int, threads: int | None, key: str) -> Any:
    """llama.cpp's server on a free loopback port. It stops when the result is dropped."""
    llama = import_extra("xllamacpp", "local")
    params = llama.CommonParams()
    params.model.path = str(gguf)
    params.n_ctx = context_size
    params.api_keys = [key]
    params.ui = params.warmup = False
    params.verbosity = 0
    # Keeps each candidate's prefix while the race moves between them.
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    if threads := threads or _cores_allowed():
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    if not any(device["type"].name.endswith("GPU") for device in llama.get_device_info()):
        params.flash_attn_type = 0  # On a CPU it slows each token after a long prefix.
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise ModelError(f"llama.cpp cannot load {gguf}. Is it a whole GGUF file?") from error


def _cores_allowed() -> int | None:
    """Set if this process is confined, where llama.cpp would start a thread for every core."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return allowed if allowed != os.cpu_count() else None


class EmbeddedBackend(Backend):
    """Loads the model at the first request that the journal cannot answer."""

    def __init__(self, endpoint: EndpointConfig, role: str, progress: Progress) -> None:
        self.address = endpoint.model
        self._endpoint, self._role, self._progress = endpoint, role, progress
        self._server: Any = None
        self._http: HttpBackend | None = None
        self._lock = threading.Lock()

    @cached_property
    def _gguf(self) -> Path:
        return find_gguf(self._endpoint.model.removeprefix(LOCAL), self._progress)

    @cached_property
    def weights(self) -> str:
        build = import_extra("xllamacpp", "local").__version__
        return f"{file_hash(self._gguf)} llama.cpp {build} window {self._endpoint.context_size}"

    def check(self) -> None:
        _ = self.weights

    def send(self, body: dict[str, Any]) -> Reply:
        with self._lock:
            self._http = self._http or self._start()
            return self._http.send(body)

    def stream(self, body: dict[str, Any]) -> Generator[str, None, Reply | None]:
        with self._lock:  # Not held while the caller reads: the server queues other requests.
            self._http = self._http or self._start()
        return self._http.stream(body)

    def close(self) -> None:
        if self._http:
            self._http.close()
        self._server = None

    def _start(self) -> HttpBackend:
        endpoint, key = self._endpoint, secrets.token_hex(16)
        self._server = start_server(self._gguf, endpoint.context_size, endpoint.cpu_threads, key)
        address = f"{self._server.listening_address}/v1"
        changes = {"base_url": address, "api_key": key, "timeout_seconds": _NO_TIMEOUT}
        return HttpBackend(endpoint.model_copy(update=changes), self._role, self._progress)
