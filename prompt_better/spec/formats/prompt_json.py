"""`prompt.json`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from prompt_better.files import json_document, parse_json, validated
from prompt_better.spec.formats.any_format import UNSAVED
from prompt_better.spec.formats.patch import patched
from prompt_better.spec.model import PromptSpec


def parse(text: str, path: Path | None, root: Path | None) -> PromptSpec:
    return validated(PromptSpec, parse_json(text, path or UNSAVED), path or UNSAVED)


def dump(spec: PromptSpec) -> str:
    document = _document(spec)
    if spec.source_text is not None:
        written = parse_json(spec.source_text, spec.source_path or UNSAVED)
        document = patched(written, _document(PromptSpec.model_validate(written)), document)
    return json_document(document)


def _document(spec: PromptSpec) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude_unset=True)
