"""The Board's first step: from a brief to inputs, typed outputs and rules."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from prompt_better.author.brief import Brief
from prompt_better.errors import InputError
from prompt_better.files import plain_errors
from prompt_better.progress import Progress
from prompt_better.runtime.own_prompts import Analysis, WantedOutput
from prompt_better.runtime.teacher import RETRY_TEMPERATURE, TRIES, Teacher
from prompt_better.spec import PromptFieldSpec, PromptSpec
from prompt_better.spec.template import label
from prompt_better.spec.values import to_json

_TYPES = {"choice": "string", "text": "string", "choices": "array", "list": "array"}
_LEAST_MATERIAL = 500


class Requirements(BaseModel):
    name: str
    goal: str
    inputs: list[PromptFieldSpec]
    outputs: list[PromptFieldSpec]
    rules: list[str]

    def spec(self, instruction: str | None = None) -> PromptSpec:
        """The prompt with this instruction, or else with the goal and the rules as they stand."""
        empty = PromptSpec.model_validate(
            {
                "name": self.name,
                "instructions": {"prompt": "", "context": self.inputs},
                "outputs": self.outputs,
                "metadata": {"version": "0.1.0", "description": self.goal},
                "config": {"temperature": 0},
            }
        )
        return empty.with_fixed_text(instruction or "\n".join([self.goal, *self.rules]))


def find_requirements(teacher: Teacher, brief: Brief, progress: Progress) -> Requirements:
    room = whole = max((len(file.text) for file in brief.attachments), default=0)
    problem, attempt = "", 0
    while attempt < TRIES:
        temperature = RETRY_TEMPERATURE if attempt else 0
        inputs = {"brief": _written(brief, room)}
        answer = teacher.ask("requirements", inputs, attempt, temperature=temperature)
        if answer.outcome == "overflow" and room > _LEAST_MATERIAL:
            room //= 2
            continue
        attempt, problem = attempt + 1, str(answer.problem)
        if answer.value is None:
            continue
        try:
            with plain_errors():
                found = _requirements(brief, answer.value)
                found.spec()
        except InputError as error:
            problem = str(error)
            continue
        if room < whole:
            progress.note(f"Only the first {room:,} characters of each reference fit the teacher.")
        return found
    raise teacher.too_weak(f"gave no usable requirements in {TRIES} tries: {problem}")


def _written(brief: Brief, room: int) -> str:
    parts = [
        (f"Reference {to_json(file.name)}", to_json(file.text[:room])) for file in brief.attachments
    ]
    parts += [
        ("Context", brief.context),
        ("Goal", brief.goal),
        ("Constraints", brief.constraints),
        ("Expected output", brief.expected_output),
    ]
    return "\n".join(f"{title}: {text.strip()}" for title, text in parts if text.strip())


def _requirements(brief: Brief, analysis: Analysis) -> Requirements:
    inputs = [
        PromptFieldSpec(name=_identifier(i.name), desc=i.description) for i in analysis.inputs
    ]
    return Requirements(
        name=label(_identifier(analysis.name)).replace(" ", ""),
        goal=brief.goal.strip(),
        inputs=inputs,
        outputs=_apart_from(inputs, list(map(_output, _without_twins(analysis.outputs)))),
        rules=_distinct([*brief.constraints.splitlines(), *analysis.rules]),
    )


def _without_twins(outputs: Iterable[WantedOutput]) -> Iterable[WantedOutput]:
    """A small teacher gives the same output again under another name."""
    return {(o.description or o.name, o.type, *o.labels): o for o in outputs}.values()


def _apart_from(
    inputs: list[PromptFieldSpec], outputs: list[PromptFieldSpec]
) -> list[PromptFieldSpec]:
    """An output that repeats an input is dropped, and one that only shares its name is renamed."""
    taken = {field.name: field.desc for field in inputs}
    kept = [field for field in outputs if taken.get(field.name) != field.desc] or outputs
    return [f.replace(name=f"new_{f.name}") if f.name in taken else f for f in kept]


def _output(wanted: WantedOutput) -> PromptFieldSpec:
    kind, labels = _TYPES.get(wanted.type, wanted.type), _distinct(wanted.labels)
    name = _identifier(wanted.name)
    keys: dict[str, Any] = {"type": kind}
    if wanted.type in ("choice", "choices"):
        if len(labels) < 2:
            raise InputError(f'the choice "{wanted.name}" has fewer than two labels')
        keys["enum"] = labels
        if wanted.name.casefold() in map(str.casefold, labels):  # The student would always give it.
            name = "category"
    if wanted.optional and kind != "array":
        keys["optional"] = True
    return PromptFieldSpec(name=name, desc=wanted.description, **keys)


def _identifier(name: str) -> str:
    """A name that is a variable in all three formats."""
    word = "_".join(re.findall(r"[A-Za-z0-9]+", name))
    if not word[:1].isalpha():
        raise InputError(f'"{name}" cannot be a name')
    return word


def _distinct(texts: Iterable[str]) -> list[str]:
    return list({text.strip().casefold(): text.strip() for text in texts if text.strip()}.values())
