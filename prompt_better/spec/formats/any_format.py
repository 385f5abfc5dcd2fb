"""Choosing the reader or writer. Each is imported only when a file needs it."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Protocol

from prompt_better.errors import InputError
from prompt_better.files import read_text
from prompt_better.spec.model import PromptSpec
from prompt_better.spec.paths import TOML_SUFFIX, Format, format_of
from prompt_better.writing import write_file

UNSAVED = "The prompt"


class _FileFormat(Protocol):
    def parse(self, text: str, path: Path | None, root: Path | None) -> PromptSpec: ...

    def dump(self, spec: PromptSpec) -> str: ...


@cache
def _module(kind: Format) -> _FileFormat:
    return import_module(f"{__package__}.prompt_{kind}")


def load_spec(path: Path, root: Path | None = None) -> PromptSpec:
    """`root` is the folder that includes are named from, and cannot leave."""
    return loads_spec(read_text(path), checked_format(path), path, root)


def loads_spec(
    text: str, kind: Format, path: Path | None = None, root: Path | None = None
) -> PromptSpec:
    return _module(kind).parse(text, path, root).read_from(path, text)


def dumps_spec(spec: PromptSpec) -> str:
    """What did not change stays as its author spelled, ordered and commented it."""
    return _module(spec.format).dump(spec)


def save_spec(spec: PromptSpec, path: Path, *, backup: bool | None = None) -> Path | None:
    if checked_format(path) != spec.format:
        raise InputError(f"{path}: {spec.name} is in {spec.format.upper()}. Convert it first.")
    return write_file(path, dumps_spec(spec), backup=backup)


def checked_format(path: Path) -> Format:
    kind = format_of(path)
    if kind == "toml" and not path.name.lower().endswith(TOML_SUFFIX):
        raise InputError(f"{path}: a prompt in TOML has to end in {TOML_SUFFIX}. Rename it.")
    return kind
