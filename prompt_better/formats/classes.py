"""The Pydantic classes that a `*.prompt.toml` names by dotted path."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel

ModelFinder = Callable[[str], type[BaseModel]]


class JsonObjectOutput(RootModel[dict[str, Any]]):
    """Any JSON object."""


class JsonArrayOutput(RootModel[list[Any]]):
    """Any JSON array."""


_BUILT_IN: dict[str, type[BaseModel]] = {
    f"{package}.{model.__name__}": model
    for package in ("prompt_better", "prompt_ninja")
    for model in (JsonObjectOutput, JsonArrayOutput)
}


def find_model(prompt: Path | None, dotted: str) -> type[BaseModel]:
    """Import from the working directory, or else from the nearest folder above the prompt."""
    if dotted in _BUILT_IN:
        return _BUILT_IN[dotted]
    module, _, name = dotted.rpartition(".")
    if not all(part.isidentifier() for part in dotted.split(".")) or not module:
        raise ValueError(f'"{dotted}" is not a dotted path such as app.models.Ticket')
    try:
        if module not in sys.modules:
            _make_importable(module, prompt)
        found = getattr(importlib.import_module(module), name)
    except Exception as error:
        raise ValueError(f'"{dotted}" cannot be imported: {error!r}') from error
    if not (isinstance(found, type) and issubclass(found, BaseModel)):
        raise ValueError(f'"{dotted}" is not a Pydantic class')
    return found


def _make_importable(module: str, prompt: Path | None) -> None:
    relative = Path(*module.split("."))
    for folder in (Path.cwd(), *(prompt.absolute().parents if prompt else ())):
        if (folder / f"{relative}.py").is_file() or (folder / relative / "__init__.py").is_file():
            if str(folder) not in sys.path:
                sys.path.append(str(folder))
            importlib.invalidate_caches()
            return
