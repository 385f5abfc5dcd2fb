"""The texts of a prompt that the teacher may edit. Nothing else is ever in its reach."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from prompt_better.errors import InputError
from prompt_better.spec import PromptSpec
from prompt_better.spec.dialogue import Dialogue, Turn

INSTRUCTION = "instruction"
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_HEADING = re.compile(r"^[^\s:]+(?: [^\s:]+)?:", re.MULTILINE)


def passages(spec: PromptSpec) -> dict[str, str]:
    """The fixed text alone, unless the part with the variables says something too."""
    if _is_all_in_fixed_text(spec):
        return {INSTRUCTION: spec.template.fixed}
    if spec.dialogue is None:
        return {INSTRUCTION: spec.instructions.prompt}
    roles = [turn.role for turn in spec.dialogue.turns]
    return {
        role if roles.count(role) == 1 else f"{role}_{number}": text
        for number, (role, text) in enumerate(spec.dialogue.turns, start=1)
    }


def with_passages(spec: PromptSpec, edited: Mapping[str, str]) -> PromptSpec:
    """Raises if a variable, or any other tag, is lost or added."""
    before = passages(spec)
    for name, text in before.items():
        old, new = _tags(text), _tags(edited[name])
        if lost := old - new:
            raise InputError(f"it loses {', '.join(sorted(lost))}")
        if added := new - old:
            raise InputError(f"it adds {', '.join(sorted(added))}")
    if _is_all_in_fixed_text(spec):
        return spec.with_fixed_text(edited[INSTRUCTION])
    texts = [edited[name].rstrip() + old[len(old.rstrip()) :] for name, old in before.items()]
    if spec.as_authored is None:
        return spec.replace(instructions=spec.instructions.replace(prompt=texts[0]))
    written = spec.as_authored.dialogue
    turns = (Turn(turn.role, text) for turn, text in zip(written.turns, texts, strict=True))
    dialogue = Dialogue(tuple(turns), written.dialect)
    return spec.replace(
        instructions=spec.instructions.replace(prompt=dialogue.text),
        as_authored=replace(spec.as_authored, dialogue=dialogue),
    )


def _is_all_in_fixed_text(spec: PromptSpec) -> bool:
    rest = _HEADING.sub("", _TAG.sub("", spec.template.variable_text))
    return bool(spec.template.fixed) and not re.search(r"\w", rest)


def _tags(text: str) -> set[str]:
    return {"".join(tag.split()) for tag in _TAG.findall(text)}
