"""The errors that a user can fix. Anything else that escapes is a bug."""

from __future__ import annotations

import importlib
from types import ModuleType


class PromptBetterError(Exception):
    """A problem whose message names the place and the fix."""


class InputError(PromptBetterError, ValueError):
    """A prompt, case, setting or value is wrong."""


class ModelError(PromptBetterError):
    """A model cannot be used, so going on would only waste time."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PromptBetterError(
            f"{module} is not installed. Run: pip install 'prompt-better[{extra}]'"
        ) from error
