"""Reading and writing a prompt in any format. TOML and YAML are imported only when needed."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from prompt_better.errors import InputError
from prompt_better.files import json_document, parse_json, read_text, validated
from prompt_better.formats.kinds import Format, format_of, format_of_spec
from prompt_better.formats.patch import patched
from prompt_better.formats.paths import TOML_SUFFIX
from prompt_better.spec import PromptSpec
from prompt_better.writing import write_file

UNSAVED = "The prompt"


def load_spec(path: Path, root: Path | None = None) -> PromptSpec:
    """Read a prompt's file. `root` is the folder that includes are named from, and cannot leave."""
    return reread(read_text(path), path, root)


def reread(text: str, path: Path, root: Path | None = None) -> PromptSpec:
    """The prompt that the file at `path` would be, if it had this text."""
    return loads_spec(text, checked_format(path), path, root)


def loads_spec(
    text: str, kind: Format, path: Path | None = None, root: Path | None = None
) -> PromptSpec:
    spec: PromptSpec
    if kind == "json":
        spec = validated(PromptSpec, parse_json(text, path or UNSAVED), path or UNSAVED)
    else:
        spec = import_module(f"{__package__}.prompt_{kind}").parse(text, path, root)
    as_read = replace(spec.as_read, path=path, text=text, save=save_spec)
    return spec.model_copy(update={"as_read": as_read})


def dumps_spec(spec: PromptSpec) -> str:
    """The prompt's file. What did not change stays as its author spelled and commented it."""
    if (kind := format_of_spec(spec)) != "json":
        return str(import_module(f"{__package__}.prompt_{kind}").dump(spec))
    document = _document(spec)
    if spec.as_read.text is not None:
        written = parse_json(spec.as_read.text, spec.source_path or UNSAVED)
        document = patched(written, _document(PromptSpec.model_validate(written)), document)
    return json_document(document)


def save_spec(spec: PromptSpec, path: Path, *, backup: bool | None = None) -> Path | None:
    if checked_format(path) != (kind := format_of_spec(spec)):
        raise InputError(f"{path}: {spec.name} is in {kind.upper()}. Convert it first.")
    return write_file(path, dumps_spec(spec), backup=backup)


def checked_format(path: Path) -> Format:
    check_name(path)
    return format_of(path)


def check_name(path: Path) -> None:
    if format_of(path) == "toml" and not path.name.lower().endswith(TOML_SUFFIX):
        raise InputError(f"{path}: a prompt in TOML has to end in {TOML_SUFFIX}. Rename it.")


def _document(spec: PromptSpec) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude_unset=True)
