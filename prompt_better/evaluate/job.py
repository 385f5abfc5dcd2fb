"""`evaluate`."""

from __future__ import annotations

from dataclasses import replace

from pydantic import BaseModel

from prompt_better.cases.readers import MAX_DATASET_BYTES
from prompt_better.errors import InputError
from prompt_better.evaluate.evaluator import load_evaluator
from prompt_better.evaluate.loop import Scorer, grading_rule
from prompt_better.evaluate.record import Evaluation, summarize
from prompt_better.evaluate.task import Task, load_tasks
from prompt_better.files import parse_json, read_text, validated, write_record
from prompt_better.models import open_models
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer
from prompt_better.settings import OptimizationConfig

BASELINE_REPORT = "baseline-report.json"
OPTIMIZE_REPORT = "optimize-report.json"


class _SealedIds(BaseModel):
    evalset_ids: list[str]


def evaluate_prompt(
    config: OptimizationConfig, progress: Progress = SILENT, *, sealed: bool = False
) -> dict[str, Evaluation]:
    """Measure each chosen prompt and write its report. `sealed` repeats the last sealed test."""
    tasks = load_tasks(config, progress)
    if sealed:
        tasks = [_sealed_part(task) for task in tasks]
    return {task.spec.name: _evaluate(task, config, progress, sealed) for task in tasks}


def _sealed_part(task: Task) -> Task:
    path = task.results / OPTIMIZE_REPORT
    ids = set(
        validated(
            _SealedIds, parse_json(read_text(path, MAX_DATASET_BYTES), path), path
        ).evalset_ids
    )
    cases = [case for case in task.cases if case.example_id in ids]
    if not cases or len(cases) < len(ids):
        raise InputError(f"{path}: its sealed cases are not all in this dataset. Check --dataset.")
    return replace(task, cases=cases)


def _evaluate(
    task: Task, config: OptimizationConfig, progress: Progress, sealed: bool
) -> Evaluation:
    spec, cases = task.spec, task.cases
    evaluator = load_evaluator(config.evaluator)
    is_graded = grading_rule(config, spec, evaluator, sparing=sealed)
    with open_models(config, task.run_name("evaluate"), progress=progress) as models:
        task.set_aside(BASELINE_REPORT)
        if models.teacher and any(map(is_graded, cases)):
            models.teacher.check()
        scorer = Scorer(spec, task.specs, config, models, evaluator, is_graded)
        on_case = progress.counter(f"Evaluating {spec.name}", len(cases))
        results = scorer.run(Renderer(spec), cases, on_case)
        report = summarize(spec, config.student.model, cases, results)
        report.notes, report.usage = task.notes, models.usage()
        write_record(task.results / BASELINE_REPORT, report)
        models.finish(has_gaps="error" in report.outcomes)
    return report
