"""Summaries of a folder's prompts."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from prompt_better.errors import InputError
from prompt_better.formats.catalog import Catalog
from prompt_better.formats.discovery import file_kind
from prompt_better.spec import PromptSpec


def listing(folder: Path, tag: str | None = None) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each prompt that loads, and the problem of each that does not."""
    catalog, rows, problems = Catalog(folder), [], []
    for key, path in catalog.paths().items():
        try:
            spec = catalog.load(path)
        except InputError as error:
            problems.append(str(error))
            continue
        if tag is None or tag in spec.tags:
            rows.append({"id": key} | _summary(spec))
    return rows, problems


def details(spec: PromptSpec, *, full: bool) -> dict[str, Any]:
    found = _summary(spec) | {
        "fingerprint": spec.fingerprint,
        "metadata": spec.metadata.model_dump(mode="json", exclude_defaults=True),
        "required_inputs": [f.name for f in spec.inputs if not f.optional and f.default is None],
        "optional_inputs": [f.name for f in spec.inputs if f.optional or f.default is not None],
        "outputs": [field.name for field in spec.outputs],
        "includes": sorted(spec.template.includes),
        "demos": len(spec.demos.fixed) + len(spec.demos.pool),
    }
    if spec.guide:
        found["guide"] = spec.guide.model_dump(mode="json") | {"outputs": spec.guide.fields}
    return found | ({"template": spec.instructions.prompt} if full else {})


def _summary(spec: PromptSpec) -> dict[str, Any]:
    return {
        "name": spec.name,
        "version": spec.metadata.version,
        "format": file_kind(spec),
        "description": spec.description,
        "tags": spec.tags,
        "file": str(spec.source_path),
    }
