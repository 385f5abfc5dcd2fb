"""The request as data for any language. What does not depend on the inputs is rendered here."""

from __future__ import annotations

import json
from typing import Any

from prompt_better.codegen.literals import escape_unprintable, json_escape
from prompt_better.codegen.script import dialogue_script
from prompt_better.codegen.turn import turn_parts
from prompt_better.codegen.types import as_sent, walk
from prompt_better.render.renderer import RenderedDemo, Renderer
from prompt_better.spec import PromptFieldSpec, PromptSpec
from prompt_better.spec.fields import FreeFormField

_SAMPLING = {"temperature", "top_p", "top_k", "max_tokens", "stop_sequences"}


def definition(spec: PromptSpec) -> dict[str, Any]:
    """Format 1, which `docs/generate.md` describes."""
    renderer = Renderer(spec)
    return {
        "schema": renderer.schema,
        "sampling": spec.config.model_dump(include=_SAMPLING, exclude_none=True),
        "system": renderer.system,
        "user": turn_parts(spec, with_fixed=spec.layout.instructions == "user"),
        "whole": turn_parts(spec, with_fixed=True),
        "fallback": spec.template.fixed,
        **({"dialogue": dialogue_script(spec, spec.dialogue)} if spec.dialogue else {}),
        "inputs": [_input(spec, field) for field in spec.inputs],
        "quoted": [field.name for field in spec.outputs if field.quoted],
        "nearest": spec.demos.nearest,
        "vote": spec.demos.vote,
        "fixed": [_demo(demo) for demo in renderer.fixed],
        "pool": [
            _demo(demo) | {"facets": facets}
            for demo, facets in zip(renderer.pool, renderer.facets, strict=True)
        ],
    }


def definition_lines(spec: PromptSpec) -> list[str]:
    """The definition as JSON with a line for each demo and input, so that a diff is readable."""
    members = []
    for key, value in definition(spec).items():
        if key in ("inputs", "fixed", "pool") and value:
            items = ",\n".join(f"    {_json(item)}" for item in value)
            members.append(f'  "{key}": [\n{items}\n  ]')
        else:
            members.append(f'  "{key}": {_json(value)}')
    return ["{", *",\n".join(members).split("\n"), "}"]


def _input(spec: PromptSpec, field: PromptFieldSpec) -> dict[str, Any]:
    schema = _without_counts(as_sent(spec, field)).json_schema()
    described: dict[str, Any] = {"name": field.name, "schema": schema}
    if any(isinstance(each, FreeFormField) for each in walk([field])):
        described["schema"] = None
    if field.default is None:
        return described
    if spec.dialogue:
        return described | {"default": field.default}
    alone = spec.instructions.replace(prompt="", context=[field])
    defaults = PromptSpec(name=spec.name, instructions=alone, outputs=spec.outputs).read_inputs({})
    return described | {"default": defaults[field.name]}


def _without_counts(field: PromptFieldSpec) -> PromptFieldSpec:
    """Counts bind the model, not the caller."""
    members = field.fields and [_without_counts(member) for member in field.fields]
    return field.replace(min_count=None, max_count=None, fields=members)


def _demo(demo: RenderedDemo) -> dict[str, Any]:
    return {"key": demo.key, "turns": [[turn["role"], turn["content"]] for turn in demo.messages]}


def _json(value: Any) -> str:
    return escape_unprintable(json.dumps(value, ensure_ascii=False), json_escape)
