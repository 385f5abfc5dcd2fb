"""The file beside a prompt that holds its guide's tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from prompt_better.errors import InputError
from prompt_better.files import (
    file_signature,
    json_document,
    parse_json,
    plain_errors,
    read_text,
    validated,
)
from prompt_better.spec import Guide, PromptSpec
from prompt_better.spec.guide import GUIDE_FILE, REMEDY, StoredGuide
from prompt_better.spec.tables import Tables
from prompt_better.writing import write_file

_VERSION = Tables.model_fields["format_version"].default


def companion_files(spec: PromptSpec) -> dict[str, str]:
    """The text of each file that has to be beside the prompt's, by name."""
    guide = spec.guide
    return {guide.file: json_document(guide.tables.model_dump(mode="json"))} if guide else {}


def write_companions(prompt: Path, files: Mapping[str, str]) -> None:
    """Put the files beside a prompt. They go first, so that it never names a missing one."""
    for name, text in files.items():
        if not GUIDE_FILE.fullmatch(name):
            raise InputError(f'{prompt}: "{name}" is not the name of a guide\'s file.')
        write_file(prompt.with_name(name), text, backup=False)


def with_guide(
    spec: PromptSpec, stored: StoredGuide, folder: Path | None, given: Mapping[str, str] | None
) -> PromptSpec:
    """The prompt with the tables that it names, from the given texts or else from the folder."""
    as_read = replace(spec.as_read, unopened_guide=None)
    if (text := (given or {}).get(stored.file)) is None:
        if folder is None or not (path := folder / stored.file).is_file():
            raise InputError(
                f"its guide's file {stored.file} is missing. Put it beside the prompt, or {REMEDY}"
            )
        as_read = replace(as_read, companions=[(path, file_signature(path))])
        text = read_text(path)
    guide = _opened(stored, text)
    with plain_errors():
        return spec.replace(guide=guide, as_read=as_read)


def _opened(stored: StoredGuide, text: str) -> Guide:
    altered = InputError(f"its guide's file {stored.file} was altered. Restore it, or {REMEDY}")
    try:
        data = parse_json(text, stored.file)
        version = data.get("format_version") if isinstance(data, dict) else None
        is_too_new = isinstance(version, int) and version > _VERSION
        tables = None if is_too_new else validated(Tables, data, stored.file)
    except InputError as error:
        raise altered from error
    if tables is None:
        raise InputError(
            f"its guide's file {stored.file} is in format {version}, and this version reads "
            f"format {_VERSION}. Upgrade prompt-better."
        )
    guide = Guide(tables=tables, rules=stored.rules)
    if guide.file != stored.file:
        raise altered
    return guide
