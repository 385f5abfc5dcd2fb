"""Prompts by models, all on the first prompt's cases."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import PurePath

from prompt_better.errors import InputError
from prompt_better.evaluate import Scorer, load_evaluator
from prompt_better.evaluate.job import measure
from prompt_better.evaluate.loop import grading_rule
from prompt_better.evaluate.record import Measurement
from prompt_better.evaluate.task import Task
from prompt_better.files import first_repeat
from prompt_better.models import open_models
from prompt_better.models.team import required
from prompt_better.progress import Progress
from prompt_better.render import with_sampling
from prompt_better.settings import APPLE, LOCAL, EndpointConfig, OptimizationConfig
from prompt_better.spec import PromptSpec
from prompt_better.spec.discovery import select_prompt
from prompt_better.spec.paths import split_name

MAX_SIDES = 12
_BEFORE_URL = re.compile(r"@(?=https?://)")


@dataclass(frozen=True)
class Entrant:
    label: str
    spec: PromptSpec
    config: OptimizationConfig


def enter(
    task: Task, config: OptimizationConfig, prompts: Sequence[str], models: Sequence[str]
) -> list[Entrant]:
    """Checks every side before any is asked. `prompts` starts with the task's own, if any."""
    if (count := max(len(prompts), 1) * max(len(models), 1)) > MAX_SIDES:
        raise InputError(f"That makes {count} sides, and the limit is {MAX_SIDES}.")
    if count == 1:
        raise InputError("Give --prompt or --model twice or more, or compare stored runs.")
    if repeat := first_repeat(prompts) or first_repeat(models):
        raise InputError(f'"{repeat}" is given twice.')
    specs = [task.spec, *(_rival(task, config, name) for name in prompts[1:])]
    students = [_student(config.student, model) for model in models]
    sides = product(
        zip(_labels(prompts), specs, strict=True),
        zip(_labels(models), students or [required(config.student, "student")], strict=True),
    )
    return [
        Entrant(
            " on ".join(filter(None, (prompt, model))),
            spec,
            config.model_copy(update={"student": student}),
        )
        for (prompt, spec), (model, student) in sides
    ]


def run_contest(
    task: Task, entrants: Sequence[Entrant], progress: Progress
) -> list[tuple[str, Measurement]]:
    """One side after another, so that only one embedded student is in memory."""
    evaluator = load_evaluator(entrants[0].config.evaluator)
    is_graded = grading_rule(entrants[0].config, task.spec, evaluator, sparing=True)
    measured = []
    for entrant in entrants:
        label, config = entrant.label, entrant.config
        with open_models(config, task.run_name("compare"), progress=progress) as models:
            scorer = Scorer(task.spec, task.specs, config, models, evaluator, is_graded)
            measured.append((label, measure(scorer, entrant.spec, task, label, progress)))
            if entrant is entrants[-1]:  # Until now, the same command resumes every side.
                models.finish(has_gaps=any("error" in m.evaluation.outcomes for _, m in measured))
    return measured


def _rival(task: Task, config: OptimizationConfig, name: str) -> PromptSpec:
    spec, notes = with_sampling(select_prompt(config.prompts_dir, name)[0], config)
    task.notes.extend(note for note in notes if note not in task.notes)
    outputs = {field.name: (field.type, field.value_type) for field in spec.outputs}
    for field in task.spec.scored_outputs:
        if outputs.get(field.name) != (field.type, field.value_type):
            raise InputError(
                f'{name}: has no {field.type} output "{field.name}" like that of the first '
                "prompt, whose cases and fields score every side."
            )
    for case in task.cases:
        try:
            spec.build_instructions(case.inputs)
        except InputError as error:
            raise InputError(f"{name}: does not fit the case {case.example_id}: {error}") from error
    return spec


def _student(own: EndpointConfig, given: str) -> EndpointConfig:
    """`NAME` is at the student's own endpoint, and `NAME@URL` elsewhere, with no key."""
    model, *url = _BEFORE_URL.split(given, maxsplit=1)
    student = own.with_model(model, *url)
    if not student.is_configured or (url and (student.is_embedded or student.is_apple)):
        raise InputError(f"--model {model}: write NAME@URL, {LOCAL}REPOSITORY or {APPLE}")
    return student


def _labels(names: Sequence[str]) -> list[str]:
    """As short as tells them apart. What all sides share needs no label."""
    if len(names) < 2:
        return [""]
    short = [split_name(PurePath(_BEFORE_URL.split(name)[0]).name)[0] for name in names]
    return list(names) if first_repeat(short) or not all(short) else short
