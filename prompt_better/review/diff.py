"""`diff`."""

from __future__ import annotations

from difflib import unified_diff

from prompt_better.files import json_document
from prompt_better.spec import PromptSpec
from prompt_better.spec.values import to_json


def differences(old: PromptSpec, new: PromptSpec, context: int = 3) -> list[str]:
    """A unified diff of all that shapes the request. Empty if the fingerprints match."""
    if old.fingerprint == new.fingerprint:
        return []
    names = [f"{spec.source_path} ({spec.fingerprint[:12]})" for spec in (old, new)]
    lines = list(
        unified_diff(outline(old), outline(new), names[0], names[1], n=context, lineterm="")
    )
    return lines or [
        f"--- {names[0]}",
        f"+++ {names[1]}",
        "Only their formats or unused keys differ.",
    ]


def outline(spec: PromptSpec) -> list[str]:
    dialogue = spec.dialogue
    sections = list(dialogue.turns) if dialogue else [("prompt", spec.instructions.prompt)]
    sections += sorted(dialogue.dialect.dependencies.items()) if dialogue else []
    declared = {field.name: field.json_schema() for field in spec.inputs}
    defaults = {field.name: field.default for field in spec.inputs if field.default is not None}
    demos = spec.demos.all
    parts = {
        "inputs": dialogue.dialect.schema.root
        if dialogue and dialogue.dialect.schema
        else declared,
        "defaults": defaults,
        "output": spec.response_schema(),
        "quoted": [field.name for field in spec.outputs if field.quoted],
        "layout": spec.layout.model_dump(),
        "config": spec.config.model_dump(exclude_defaults=True),
        "choice of demos": spec.demos.model_dump(
            include={"nearest", "vote"}, exclude_defaults=True
        ),
    }
    sections += [(name, json_document(part).rstrip()) for name, part in parts.items() if part]
    sections += [
        ("demo", to_json(demo.model_dump(mode="json", exclude_defaults=True))) for demo in demos
    ]
    return [line for name, text in sections for line in (f"[{name}]", *text.split("\n"))]
