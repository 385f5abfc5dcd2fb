"""`convert`. What is lost is found by comparing the result with the original."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from prompt_better.errors import InputError, placed
from prompt_better.files import json_document
from prompt_better.spec.convert.documents import as_json, as_toml, as_yaml
from prompt_better.spec.convert.pieces import messages_of
from prompt_better.spec.formats import dumps_spec, loads_spec, save_spec, toml_text, yaml_text
from prompt_better.spec.formats.any_format import checked_format
from prompt_better.spec.model import PromptSpec
from prompt_better.spec.paths import SUFFIXES, Format
from prompt_better.spec.samples import sample_inputs
from prompt_better.spec.schema_fields import SchemaFields

_DOCUMENTS = {"json": as_json, "toml": as_toml, "yaml": as_yaml}
_LIMITS = ("enum", "minimum", "maximum", "min_count", "max_count")


def convert_file(spec: PromptSpec, path: Path, *, strict: bool, force: bool) -> list[str]:
    if not path.name.endswith(SUFFIXES):
        raise InputError(f"{path}: end it in .json, .prompt.toml or .yaml, to name the format.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Use --force to replace it.")
    converted, losses = convert(spec, checked_format(path))
    if strict and losses:
        raise InputError(f"{path} is not written. {' '.join(losses)}")
    save_spec(converted, path, backup=True)
    return losses


def convert(spec: PromptSpec, target: Format) -> tuple[PromptSpec, list[str]]:
    """Raises if the prompt would no longer be the same prompt."""
    if target == spec.format:
        return spec, []
    with placed(f"{spec.source_path or spec.name} cannot become {target.upper()}"):
        document = _DOCUMENTS[target](spec, messages_of(spec))
        converted = _with_tuning_of(spec, loads_spec(_text(document, target), target))
    return converted, [*_lost_parts(spec, converted), *_changes_to_the_request(spec, converted)]


def _text(document: dict[str, Any], target: Format) -> str:
    if target == "json":
        return json_document(document)
    return (toml_text.rewritten if target == "toml" else yaml_text.rewritten)("", {}, document)


def _with_tuning_of(spec: PromptSpec, bare: PromptSpec) -> PromptSpec:
    originals = {field.name: field for field in spec.outputs}
    outputs = [
        field.replace(**{key: getattr(originals[field.name], key) for key in ("quoted", "scored")})
        if bare.format == "yaml" and field.name in originals
        else field
        for field in bare.outputs
    ]
    kept = {key: getattr(spec, key) for key in ("config", "demos") if key in spec.tuning}
    tuned = bare.replace(outputs=outputs, layout=spec.layout, **kept)
    if spec.format == "json" and tuned.as_authored:  # Its messages are already where they belong.
        tuned = tuned.replace(
            layout=spec.layout.replace(instructions=tuned.as_authored.layout.instructions)
        )
    return loads_spec(dumps_spec(tuned), bare.format)


def _lost_parts(old: PromptSpec, new: PromptSpec) -> Iterator[str]:
    if old.format != "json" and re.search(r"(?m)^\s*#", old.source_text or ""):
        yield "Comments are left out."
    if old.tests:
        yield f"The {len(old.tests)} embedded tests are left out. Write them as a *.evals.yaml."
    if old.included_files:
        yield "Includes are written out, and no longer follow their files."
    before, after = (spec.metadata.model_dump(exclude_defaults=True) for spec in (old, new))
    if keys := [*(old.model_extra or ()), *(k for k in before if before[k] and k not in after)]:
        yield f"These keys are left out: {', '.join(keys)}."
    if contract := old.contract:
        if contract.model or contract.kind == "integer":
            what = contract.model.__name__ if contract.model else "an integer"
            yield f"A run returns a record, not {what}."
        if old.is_bare and not new.is_bare:
            yield f'The reply is a JSON object, with the output under "{new.outputs[0].name}".'
    if not old.is_bare and old.to_json_schema() != new.to_json_schema():
        yield "The output's schema keeps only its types, labels and ranges."
    inputs = {field.name: field for field in new.inputs}
    for field in old.inputs:
        twin = inputs.get(field.name)
        if twin is None or any(getattr(field, k) != getattr(twin, k) for k in ("type", *_LIMITS)):
            yield f'The input "{field.name}" is checked less strictly.'
    if (schema := old.dialogue and old.dialogue.dialect.schema) and not SchemaFields(
        schema
    ).is_exact:
        yield "The input schema keeps only its types."


def _changes_to_the_request(old: PromptSpec, new: PromptSpec) -> Iterator[str]:
    changes: dict[str, str] = {}
    for optional in (True, False):
        values = sample_inputs(old, optional=optional)
        try:
            before = _lines(old, values)
        except InputError:
            continue  # Stand-ins do not satisfy every schema.
        try:
            after = _lines(new, values)
        except InputError as error:
            yield f"Some inputs no longer work: {error}"
            continue
        pairs = zip_longest(before, after, fillvalue="")
        changes |= [(was, now) for was, now in pairs if was != now][:3]
    for was, now in changes.items():
        yield f"The request changes: {was!r:.80} becomes {now!r:.80}."


def _lines(spec: PromptSpec, values: dict[str, Any]) -> list[str]:
    return [line for line in spec.build_instructions(values).splitlines() if line.strip()]
