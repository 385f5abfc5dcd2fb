"""`prompt.json`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from prompt_better.files import parse_json, read_text, validated, write_json
from prompt_better.spec.model import PromptSpec


def load_spec(path: Path) -> PromptSpec:
    text = read_text(path)
    return validated(PromptSpec, parse_json(text, path), path).read_from(path, text)


def save_spec(spec: PromptSpec, path: Path) -> None:
    """Write the spec. What did not change stays as its author spelled and ordered it."""
    document = _dump(spec)
    if spec.source_text is not None:
        written = parse_json(spec.source_text, path)
        document = _patched(written, _dump(PromptSpec.model_validate(written)), document)
    write_json(path, document)


def _dump(spec: PromptSpec) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude_unset=True)


def _patched(written: Any, before: Any, after: Any) -> Any:
    """`written`, which was read as `before`, changed as little as it takes to mean `after`."""
    if before == after:
        return written
    if all(isinstance(value, dict) for value in (written, before, after)):
        kept = {key: value for key, value in written.items() if key in after or key not in before}
        return kept | {
            key: _patched(written[key], before[key], value) if key in before else value
            for key, value in after.items()
        }
    if all(_are_fields(value) for value in (written, before, after)):
        known = {read["name"]: (raw, read) for raw, read in zip(written, before, strict=True)}
        return [_patched(*known[f["name"]], f) if f["name"] in known else f for f in after]
    return after


def _are_fields(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(v, dict) and "name" in v for v in value)
