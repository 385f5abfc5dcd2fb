"""`compare`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from prompt_better.cases.dataset import prepare_results, set_aside
from prompt_better.errors import InputError
from prompt_better.evaluate.job import sealed_part
from prompt_better.evaluate.paired import Comparison
from prompt_better.evaluate.record import Score
from prompt_better.evaluate.task import load_tasks
from prompt_better.progress import SILENT, Progress
from prompt_better.report.archive import read_run
from prompt_better.report.build import run_of_contest
from prompt_better.report.comparison import compare_runs
from prompt_better.report.contest import enter, run_contest
from prompt_better.report.history import HISTORY, SUFFIX, list_runs, load_run, results_of_prompt
from prompt_better.report.jobs import Published, publish
from prompt_better.report.run import GAINS, LOSSES, Run
from prompt_better.settings import OptimizationConfig
from prompt_better.writing import write_lock

PAGE, SUMMARY = "compare.html", "compare.md"


class SideReport(BaseModel):
    label: str
    model: str
    fingerprint: str
    accuracy: Score | None
    accuracy_interval: tuple[Score, Score]
    prompt_tokens: int
    seconds: Score
    verdict: str | None
    comparison: Comparison | None
    """Against the first side, as are the verdict and the two lists of ids."""
    better: list[str]
    worse: list[str]


class CompareReport(BaseModel):
    """What `compare --json` prints."""

    format_version: Literal[1] = 1
    prompt_name: str
    verdict: str
    summary: str
    measure: str
    count: int
    sides: list[SideReport]
    changes: list[str]
    notes: list[str]
    page: str


def compare_and_report(
    config: OptimizationConfig,
    progress: Progress = SILENT,
    *,
    prompts: Sequence[str] = (),
    models: Sequence[str] = (),
    runs: Sequence[str] = (),
    sealed: bool = False,
) -> Published[Run]:
    """Asks `prompts` by `models` or, if neither has several, compares two stored runs."""
    if prompts:
        config = config.model_copy(update={"prompt_name": prompts[0]})
    is_live = bool(models or prompts[1:])
    if runs and is_live:
        raise InputError("Stored runs are compared as they are: no --model, and one --prompt.")
    if sealed and not is_live:
        raise InputError("--sealed goes with several prompts or models.")
    results = results_of_prompt(config.prompts_dir, config.prompt_name)
    prepare_results(results)
    set_aside(results, PAGE, SUMMARY)
    if is_live:
        (task,) = load_tasks(config, progress)
        task = sealed_part(task) if sealed else task
        entrants = enter(task, config, prompts, models)
        run = run_of_contest(task, run_contest(task, entrants, progress))
    else:
        run = compare_runs(*_stored(results, runs))
    with write_lock():
        publish(run, results / PAGE, is_new=is_live)
    return Published(run, run.summary, results / PAGE)


def _stored(results: Path, given: Sequence[str]) -> tuple[Run, Run]:
    """Only an `evaluate` stands in for a run left out: the others may be of another prompt."""
    if len(given) > 2:
        raise InputError("Give --run at most twice: before, then after.")
    runs = [
        read_run(Path(name)) if name.endswith(SUFFIX) else load_run(results, name) for name in given
    ]
    taken = {run.summary.id for run in runs}
    latest = [r.id for r in list_runs(results) if r.kind == "evaluate" and r.id not in taken]
    if len(runs) + len(latest) < 2:
        raise InputError(
            f"{results / HISTORY}: there are not two runs of evaluate to compare. "
            "Run it again, or give --prompt or --model twice."
        )
    stand_ins = [load_run(results, each) for each in reversed(latest[: 2 - len(runs)])]
    before, after = *runs, *stand_ins
    # An id alone can name the newest run, and "before" must not be the later one.
    if len(given) == 1 and not given[0].endswith(SUFFIX) and before.summary.id > after.summary.id:
        return after, before
    return before, after


def report_of(published: Published[Run]) -> CompareReport:
    run = published.report
    return CompareReport(
        prompt_name=run.summary.prompt_name,
        verdict=run.summary.verdict or "",
        summary=run.summary.headline,
        measure=run.measure,
        count=run.summary.count,
        sides=[
            SideReport(
                label=side.label,
                model=side.evaluation.model,
                fingerprint=side.evaluation.fingerprint,
                accuracy=side.evaluation.accuracy if side.is_scored else None,
                accuracy_interval=side.evaluation.accuracy_interval,
                prompt_tokens=round(side.prompt_tokens),
                seconds=side.seconds,
                verdict=side.verdict,
                comparison=side.change,
                better=[result.example_id for result in run.results_with(number, GAINS)],
                worse=[result.example_id for result in run.results_with(number, LOSSES)],
            )
            for number, side in enumerate(run.sides)
        ],
        changes=run.changes,
        notes=run.notes,
        page=str(published.page),
    )
