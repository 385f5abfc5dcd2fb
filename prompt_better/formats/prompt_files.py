"""Reading and writing a prompt in any format. TOML and YAML are imported only when needed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from prompt_better.errors import InputError, error_context
from prompt_better.files import json_document, parse_json, read_text, validated
from prompt_better.formats.companions import companion_files, with_guide, write_companions
from prompt_better.formats.kinds import Format, format_of, format_of_spec
from prompt_better.formats.patch import patched
from prompt_better.formats.paths import TOML_SUFFIX
from prompt_better.spec import PromptSpec
from prompt_better.spec.guide import GUIDE_FILE, StoredGuide
from prompt_better.writing import write_file

UNSAVED = "The prompt"


def load_spec(path: Path, root: Path | None = None) -> PromptSpec:
    """Read a prompt's file. `root` is the folder that includes are named from, and cannot leave."""
    return reread(read_text(path), path, root)


def reread(
    text: str, path: Path, root: Path | None = None, companions: Mapping[str, str] | None = None
) -> PromptSpec:
    """The prompt that the file at `path` would be, with this text and these files beside it."""
    return loads_spec(text, checked_format(path), path, root, companions)


def loads_spec(
    text: str,
    kind: Format,
    path: Path | None = None,
    root: Path | None = None,
    companions: Mapping[str, str] | None = None,
) -> PromptSpec:
    spec: PromptSpec
    if kind == "json":
        spec = _from_json(parse_json(text, path or UNSAVED), path or UNSAVED)
    else:
        spec = import_module(f"{__package__}.prompt_{kind}").parse(text, path, root)
    as_read = replace(spec.as_read, path=path, text=text, save=save_spec)
    spec = spec.model_copy(update={"as_read": as_read})
    if as_read.unopened_guide is None:
        return spec
    with error_context(path or UNSAVED):
        return with_guide(spec, as_read.unopened_guide, path.parent if path else root, companions)


def dumps_spec(spec: PromptSpec) -> str:
    """The prompt's file. What did not change stays as its author spelled and commented it."""
    if (kind := format_of_spec(spec)) != "json":
        return str(import_module(f"{__package__}.prompt_{kind}").dump(spec))
    document = _document(spec)
    if spec.as_read.text is not None:
        written = parse_json(spec.as_read.text, spec.source_path or UNSAVED)
        document = patched(written, _document(_from_json(written, UNSAVED)), document)
    return json_document(document)


def save_spec(spec: PromptSpec, path: Path, *, backup: bool | None = None) -> Path | None:
    if checked_format(path) != (kind := format_of_spec(spec)):
        raise InputError(f"{path}: {spec.name} is in {kind.upper()}. Convert it first.")
    text = dumps_spec(spec)
    write_companions(path, companion_files(spec))
    return write_file(path, text, backup=backup)


def checked_format(path: Path) -> Format:
    check_name(path)
    return format_of(path)


def check_name(path: Path) -> None:
    if GUIDE_FILE.fullmatch(path.name):
        raise InputError(f"{path}: this holds a guide's tables. Name the prompt beside it.")
    if format_of(path) == "toml" and not path.name.lower().endswith(TOML_SUFFIX):
        raise InputError(f"{path}: a prompt in TOML has to end in {TOML_SUFFIX}. Rename it.")


def _from_json(document: Any, place: Path | str) -> PromptSpec:
    if not isinstance(document, dict) or document.get("guide") is None:
        return validated(PromptSpec, document, place)
    stored = validated(StoredGuide, document["guide"], f"{place}: guide")
    spec = validated(PromptSpec, document | {"guide": None}, place)
    return spec.model_copy(update={"as_read": replace(spec.as_read, unopened_guide=stored)})


def _document(spec: PromptSpec) -> dict[str, Any]:
    document = spec.model_dump(mode="json", exclude_unset=True)
    if guide := spec.guide or spec.as_read.unopened_guide:
        document["guide"] = guide.model_dump(mode="json", exclude_defaults=True)
    return document
