"""The errors that a user can fix. Anything else that escapes is a bug."""

from __future__ import annotations

import importlib
from types import ModuleType


class PromptBetterError(Exception):
    """A problem whose message names the place and the fix."""


class InputError(PromptBetterError, ValueError):
    """A prompt, case, setting or value is wrong."""


class TemplateError(InputError):
    """A template cannot be used. `rule` is the lint rule that it breaks."""

    def __init__(self, message: str, rule: str = "PK004") -> None:
        super().__init__(message)
        self.rule = rule


class PromptNotFoundError(InputError, KeyError):
    """No prompt has this id, name or version."""

    __str__ = InputError.__str__  # KeyError's would put it in quotes.


class ModelError(PromptBetterError):
    """A model cannot be used, so going on would only waste time."""


class OutputError(ModelError):
    """No attempt gave a reply that satisfies the prompt's output. `text` is the last reply."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class error_context:
    """A context in which an `InputError` gains the place where it arose."""

    def __init__(self, place: object) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, InputError):
            error.args = (f"{self._place}: {error}",)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PromptBetterError(
            f"{module} is not installed. Run: pip install 'prompt-better[{extra}]'"
        ) from error
