"""The settings of a running app, and the clients that all its prompts share."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from prompt_better.models import Client
from prompt_better.models.team import required
from prompt_better.progress import SILENT, Progress
from prompt_better.runtime.providers import with_engine, with_own_model
from prompt_better.settings import EndpointConfig, OptimizationConfig, load_settings
from prompt_better.spec import PromptSpec


class ModelOptions(TypedDict, total=False):
    """Each beats the variables and `prompt-better.json`, as a flag does."""

    model: str
    base_url: str
    api_key: str
    engine: str
    temperature: float


_clients: dict[tuple[str, str, str], Client] = {}
_lock = threading.Lock()


def settings_for(specs: Sequence[PromptSpec], options: ModelOptions) -> OptimizationConfig:
    path = specs[0].source_path if specs else None
    config = load_settings(
        Path("prompts"),
        str(path) if path else None,
        student_model=options.get("model"),
        student_base_url=options.get("base_url"),
        student_api_key=options.get("api_key"),
        student_temperature=options.get("temperature"),
    )
    if engine := options.get("engine"):
        return with_engine(config, engine, options.get("model"), options.get("api_key"))
    return with_own_model(config, specs)


def shared_client(endpoint: EndpointConfig, role: str, progress: Progress = SILENT) -> Client:
    """One for each endpoint, so that a `local:` model is loaded once."""
    key = role, endpoint.model_dump_json(), endpoint.api_key
    with _lock:
        if key not in _clients:
            _clients[key] = Client(
                required(endpoint, role), role, progress=progress, remembers=False
            )
        return _clients[key]


@atexit.register
def _close() -> None:
    for client in _clients.values():
        client.close()


def _abandon() -> None:
    """A child must not use its parent's clients, nor free them: llama.cpp's threads are gone."""
    if _clients:
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_clients.values())))
        _clients.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon)
