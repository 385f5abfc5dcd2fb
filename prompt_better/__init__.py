"""Measure, test and run prompts for small on-device language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prompt_better.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The names of `api`, on first use, so that a command imports only what it needs."""
    if name == "author":  # Apart, since an app that only runs prompts should not load it.
        return import_module("prompt_better.author")
    if name == "__all__" or name[0].isupper() or name in _FUNCTIONS:
        return getattr(import_module("prompt_better.api"), name)
    raise AttributeError(f"module 'prompt_better' has no attribute '{name}'")


_FUNCTIONS = (
    "drain",
    "dropped_events",
    "lint_prompt",
    "load_prompt",
    "loads_prompt",
    "register_assertion",
    "run_tests",
    "save_prompt",
)
