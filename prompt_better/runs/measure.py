"""Measuring a task: its own prompt, or several prompts on several models."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from prompt_better.errors import InputError
from prompt_better.files import first_repeat
from prompt_better.formats import select_prompt
from prompt_better.formats.paths import split_name
from prompt_better.models import ModelSession
from prompt_better.progress import Progress
from prompt_better.render import with_sampling
from prompt_better.runs.experiment import Scoring, Variant, run_experiment
from prompt_better.runs.record import Run, Side
from prompt_better.runs.task import Task
from prompt_better.scoring.evaluator import EvaluatorScorer
from prompt_better.settings import APPLE, LOCAL, EndpointConfig, Settings
from prompt_better.spec import PromptSpec

MAX_SIDES = 12
_BEFORE_URL = re.compile(r"@(?=https?://)")


def evaluate_task(task: Task, models: ModelSession, progress: Progress, *, grades_all: bool) -> Run:
    """The task's own prompt on the student."""
    evaluator = EvaluatorScorer(task.spec, task.specs, models.config, grades_all=grades_all)
    spec = _as_asked(task.spec, task, models.config)
    variant = Variant("Given", task.program(spec), models.student)
    scoring = Scoring.by_labels(task.spec, task.cases, evaluator, models)
    on_case = progress.counter(f"Evaluating {task.spec.name}", len(task.cases))
    run = run_experiment([variant], task.cases, scoring, on_case)
    run.sides[0].usage = models.usage()
    return task.describe(run, task.cases, [spec])


def compare_variants(
    task: Task,
    models: ModelSession,
    prompts: Sequence[str],
    names: Sequence[str],
    progress: Progress,
) -> Run:
    """Each of the prompts, of which the first is the task's own, on each of the named models."""
    config = models.config
    if (count := max(len(prompts), 1) * max(len(names), 1)) > MAX_SIDES:
        raise InputError(f"That makes {count} sides, and the limit is {MAX_SIDES}.")
    if count == 1:
        raise InputError("Give --prompt or --model twice or more, or compare stored runs.")
    if repeat := first_repeat(prompts) or first_repeat(names):
        raise InputError(f'"{repeat}" is given twice.')
    specs = [task.spec, *(_other_prompt(task, config, name) for name in prompts[1:])]
    students = [_student(config.student, name) for name in names] or [config.student]
    variants = [
        Variant(
            " on ".join(filter(None, (prompt, model))),
            task.program(_as_asked(spec, task, config)),
            models.client(student),
        )
        for prompt, spec in zip(_labels(prompts), specs, strict=True)
        for model, student in zip(_labels(names), students, strict=True)
    ]
    evaluator = EvaluatorScorer(task.spec, task.specs, config)
    scoring, runs = Scoring.by_labels(task.spec, task.cases, evaluator, models), []
    for variant in variants:
        on_case = progress.counter(variant.label, len(task.cases))
        runs.append(run_experiment([variant], task.cases, scoring, on_case, "compare"))
        runs[-1].sides[0].usage = models.usage(variant.model)
        if len(students) > 1:  # So that only one embedded student is in memory.
            models.client(variant.model.endpoint).unload()
    run = runs[0]
    run.sides = [each.sides[0] for each in runs]
    run.summary.models = list(dict.fromkeys(side.model for side in run.sides))
    task.describe(run, task.cases, [variant.program.spec for variant in variants])
    run.notes += () if task.other_cases else _leakage_notes(run.sides)
    return run


def _as_asked(spec: PromptSpec, task: Task, config: Settings) -> PromptSpec:
    if config.guide or not spec.guide:
        return spec
    task.notes.append("The guide is left out, so this is the student alone and not what ships.")
    return spec.replace(guide=None)


def _leakage_notes(sides: Sequence[Side]) -> Iterator[str]:
    """A prompt that a search chose on these very cases has an edge that new ones will not give."""
    ids = {result.case_id for result in sides[0].results}
    seen = [ids & {demo.id for demo in side.demos.all} for side in sides]
    for side, own in zip(sides, seen, strict=True):
        if own and any(other != own for other in seen):
            yield (
                f"{side.label}: its demos include {len(own):,} of these cases. None is shown "
                "its own group, but a search chose on some of them. --sealed leaves those out."
            )


def _other_prompt(task: Task, config: Settings, name: str) -> PromptSpec:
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
