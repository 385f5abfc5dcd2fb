"""What each kind of job does in its process. Arguments and results have to be plain data."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prompt_better.progress import Progress
from prompt_better.settings import OptimizationConfig

if TYPE_CHECKING:
    from prompt_better.author import BoardOptions, BoardResult, Brief, Proposal
    from prompt_better.evaluate import Evaluation
    from prompt_better.optimize import OptimizeReport
    from prompt_better.report.run import RunSummary


@dataclass(frozen=True)
class Searched:
    report: OptimizeReport
    run: RunSummary
    winner: bytes
    """Kept here, since the next search writes over the file."""


def run_tests(config: OptimizationConfig, progress: Progress) -> Evaluation:
    from prompt_better.evaluate.selection import select_tests
    from prompt_better.evaluate.testing import Rehearsal, Tester

    ((spec, tests),) = select_tests(config.prompts_dir, config.prompt_name)
    with closing(Tester(Rehearsal(), progress)) as tester:
        return tester.run(spec, tests, config)


def evaluate(config: OptimizationConfig, progress: Progress) -> RunSummary:
    from prompt_better.report.jobs import evaluate_and_report

    (published,) = evaluate_and_report(config, progress).values()
    return published.run


def optimize(config: OptimizationConfig, progress: Progress) -> Searched:
    from prompt_better.optimize import prepare_jobs
    from prompt_better.report.jobs import optimize_and_report

    (published,) = optimize_and_report(prepare_jobs(config, progress), progress).values()
    winner = Path(published.report.optimized_prompt_file).read_bytes()
    return Searched(published.report, published.run, winner)


def update(config: OptimizationConfig, feedback: str, progress: Progress) -> Proposal:
    from prompt_better.author import propose_update

    return propose_update(config, feedback, progress)


def board(
    config: OptimizationConfig, brief: Brief, options: BoardOptions, progress: Progress
) -> BoardResult:
    from prompt_better.author import run_board

    return run_board(config, brief, options, progress)
