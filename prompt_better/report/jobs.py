"""`evaluate` and `optimize` with all of their result files, for any front end."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from prompt_better.evaluate import Evaluation, evaluate_prompt
from prompt_better.evaluate.record import Measurement
from prompt_better.evaluate.task import PAGE, Task
from prompt_better.optimize import Job, OptimizeReport, run_jobs
from prompt_better.optimize.job import Search
from prompt_better.progress import SILENT, Progress
from prompt_better.report.archive import pack
from prompt_better.report.build import run_of_evaluation, run_of_search
from prompt_better.report.history import store_run
from prompt_better.report.markdown import markdown_of
from prompt_better.report.page import page_of
from prompt_better.report.run import Run, RunSummary
from prompt_better.settings import OptimizationConfig
from prompt_better.writing import write_file

Report = TypeVar("Report")


@dataclass(frozen=True)
class Published(Generic[Report]):
    report: Report
    run: RunSummary
    page: Path


def evaluate_and_report(
    config: OptimizationConfig, progress: Progress = SILENT, *, sealed: bool = False
) -> dict[str, Published[Evaluation]]:
    published = {}

    def keep(task: Task, measured: Measurement) -> None:
        run, page = run_of_evaluation(task, measured), task.results / PAGE
        publish(run, page)
        published[task.spec.name] = Published(measured.evaluation, run.summary, page)

    evaluate_prompt(config, progress, sealed=sealed, keep=keep)
    return published


def optimize_and_report(
    jobs: list[Job], progress: Progress = SILENT
) -> dict[str, Published[OptimizeReport]]:
    """Takes what `prepare_jobs` gives."""
    published = {}

    def keep(search: Search) -> None:
        run, page = run_of_search(search), search.task.results / PAGE
        publish(run, page)
        published[search.report.prompt_name] = Published(search.report, run.summary, page)

    run_jobs(jobs, progress, keep)
    return published


def publish(run: Run, page: Path, *, is_new: bool = True) -> None:
    """Writes the page and the summary beside it. A new run also joins that folder's history."""
    packed = pack(run)
    if is_new:
        store_run(page.parent, run.summary.id, packed)
    write_file(page, page_of(run, packed), backup=False)
    write_file(page.with_suffix(".md"), markdown_of(run), backup=False)
