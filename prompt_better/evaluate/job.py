"""`evaluate`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pydantic import BaseModel

from prompt_better.cases.readers import MAX_DATASET_BYTES
from prompt_better.errors import InputError
from prompt_better.evaluate.evaluator import load_evaluator
from prompt_better.evaluate.loop import Scorer, grading_rule
from prompt_better.evaluate.record import Evaluation, Measurement, summarize
from prompt_better.evaluate.task import Task, load_tasks
from prompt_better.files import parse_json, read_text, validated
from prompt_better.models import open_models
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec
from prompt_better.writing import write_lock, write_record

BASELINE_REPORT = "baseline-report.json"
OPTIMIZE_REPORT = "optimize-report.json"
Keep = Callable[[Task, Measurement], None]


class _SealedIds(BaseModel):
    evalset_ids: list[str]


def evaluate_prompt(
    config: OptimizationConfig,
    progress: Progress = SILENT,
    *,
    sealed: bool = False,
    keep: Keep | None = None,
) -> dict[str, Evaluation]:
    """Measure each chosen prompt and write its report. `sealed` repeats the last sealed test.

    `keep` can write more files into the same set of results.
    """
    tasks = load_tasks(config, progress)
    if sealed:
        tasks = [sealed_part(task) for task in tasks]
    return {task.spec.name: _evaluate(task, config, progress, sealed, keep) for task in tasks}


def sealed_part(task: Task) -> Task:
    path = task.results / OPTIMIZE_REPORT
    ids = set(
        validated(
            _SealedIds, parse_json(read_text(path, MAX_DATASET_BYTES), path), path
        ).evalset_ids
    )
    cases = [case for case in task.cases if case.example_id in ids]
    if not cases or len(cases) < len(ids):
        raise InputError(f"{path}: its sealed cases are not all in this dataset. Check --dataset.")
    others = [case for case in task.cases if case.example_id not in ids]
    return replace(task, cases=cases, other_cases=others)


def _evaluate(
    task: Task, config: OptimizationConfig, progress: Progress, sealed: bool, keep: Keep | None
) -> Evaluation:
    evaluator = load_evaluator(config.evaluator)
    is_graded = grading_rule(config, task.spec, evaluator, sparing=sealed)
    with open_models(config, task.run_name("evaluate"), progress=progress) as models:
        task.begin(BASELINE_REPORT)
        scorer = Scorer(task.spec, task.specs, config, models, evaluator, is_graded)
        measured = measure(scorer, task.spec, task, f"Evaluating {task.spec.name}", progress)
        report = measured.evaluation
        with write_lock():
            write_record(task.results / BASELINE_REPORT, report)
            if keep:
                keep(task, measured)
        models.finish(has_gaps="error" in report.outcomes)
    return report


def measure(
    scorer: Scorer, spec: PromptSpec, task: Task, label: str, progress: Progress
) -> Measurement:
    """The task's own prompt, or another with the same fields, on all of its cases."""
    models, cases = scorer.models, task.cases
    if models.teacher and any(map(scorer.is_graded, cases)):
        models.teacher.check()
    results = scorer.run(Renderer(spec), cases, progress.counter(label, len(cases)))
    report = summarize(spec, models.student.endpoint.model, cases, results)
    report.notes, report.usage = task.notes + task.duplicates, models.usage()
    return scorer.measurement(spec, report)
