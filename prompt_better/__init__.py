"""Measure, test and run prompts for small on-device language models."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prompt_better.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The names of `api`, on first use, so that a command imports only what it needs."""
    is_private = name.startswith("_") and name != "__all__"
    if is_private or find_spec(f"{__name__}.{name}"):  # The import system loads submodules.
        raise AttributeError(f"module 'prompt_better' has no attribute '{name}'")
    return getattr(import_module("prompt_better.api"), name)
