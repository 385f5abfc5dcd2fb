"""Commands that ask the student."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import AsJson, with_flags

if TYPE_CHECKING:
    from prompt_better.optimize import Job
    from prompt_better.settings import OptimizationConfig

INTERRUPTED = 130
_MEASURING = (options.PROMPT, options.STUDENT, options.TEACHER, options.SCORING)


@with_flags(options.PROMPT, options.VALUES, options.ENGINE)
def run(
    max_tokens: Annotated[
        int, typer.Option(min=0, help="Overrides the prompt's own cap.", show_default=False)
    ] = 0,
    retries: Annotated[
        int, typer.Option(min=0, help="How often an invalid reply is sent back.")
    ] = 2,
    stream: Annotated[
        bool, typer.Option("--stream", help="Print the reply as it arrives.")
    ] = False,
    structured: Annotated[bool, typer.Option("--structured", hidden=True)] = False,
    verbose: options.Verbose = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Ask the student and print its output: text as it is, anything else as JSON."""
    from prompt_better.cli.console import (
        LogProgress,
        complain,
        print_json,
        print_pieces,
        print_text,
        progress,
    )
    from prompt_better.report.findings import spent_text
    from prompt_better.runtime.once import Call
    from prompt_better.spec.values import as_data

    given = options.given(flags)
    call = Call(
        options.settings(flags), given, LogProgress(), max_tokens=max_tokens, retries=retries
    )
    if is_streamed := stream and not as_json:
        pieces = call.stream()
        print_pieces(pieces)
        result = pieces.result
    else:
        with progress():
            result = call.run()
    if not is_streamed or result.attempts > 1:
        is_text = isinstance(result.value, str) and not as_json
        (print_text if is_text else print_json)(as_data(result.value))
    if verbose:
        complain(spent_text(result, call.prompt.settings.student))


@with_flags(*_MEASURING, options.hidden(options.SEARCH | options.CONSENT))
def evaluate(
    fail_under: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit 1 if a smaller share of fields is right."),
    ] = None,
    sealed: Annotated[
        bool, typer.Option("--sealed", help="Only the cases of the last sealed test.")
    ] = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Measure a prompt on its cases."""
    from prompt_better.cli.console import complain, print_json, progress, show
    from prompt_better.report.jobs import evaluate_and_report

    config = options.measuring(flags)
    with progress() as view:
        published = evaluate_and_report(config, view, sealed=sealed)
    reports = {name: each.report for name, each in published.items()}
    if as_json:
        print_json({name: report.model_dump(mode="json") for name, report in reports.items()})
    else:
        from prompt_better.report.evaluation import show_evaluation
        from prompt_better.report.text import page_line

        for each in published.values():
            show(show_evaluation(each.report))
            show(page_line(each.page))
    failures = [
        f"{name}: {report.unasked} cases could not be asked and {report.ungraded} not graded."
        for name, report in reports.items()
        if not report.is_complete
    ] + [
        f"{name}: {report.accuracy:.4f} of fields are right, under --fail-under {fail_under}."
        for name, report in reports.items()
        if fail_under is not None and round(report.accuracy, 4) < fail_under
    ]
    if failures:
        complain("\n".join(failures))
        raise typer.Exit(1)


@with_flags(*_MEASURING, options.SEARCH, options.CONSENT, options.BUDGET)
def optimize(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and its cost, and ask no model.")
    ] = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Search for a better prompt, and test it on cases that the search never saw."""
    from prompt_better.cli.console import LogProgress, complain, print_json, progress, show
    from prompt_better.optimize import prepare_jobs
    from prompt_better.report.jobs import optimize_and_report
    from prompt_better.report.optimization import show_optimization, show_plan
    from prompt_better.report.text import page_line

    config = options.measuring(flags)
    jobs = prepare_jobs(config, LogProgress())
    if not dry_run and sys.stdin.isatty() and (answered := _ask_for_consent(config, jobs)):
        jobs = prepare_jobs(config := answered)
    if dry_run and as_json:
        print_json({job.plan.prompt_name: job.plan.model_dump() for job in jobs})
        return
    for job in jobs:
        show(show_plan(job.plan), stderr=not dry_run)
    if dry_run:
        return
    remote = jobs[0].plan.remote_endpoints
    if remote and config.requires_permission_to_run and sys.stdin.isatty():
        typer.confirm(f"Spend this on {' and '.join(remote)}?", abort=True, err=True)

    with progress() as view:
        published = optimize_and_report(jobs, view)
    reports = {name: each.report for name, each in published.items()}
    if as_json:
        print_json({name: report.model_dump(mode="json") for name, report in reports.items()})
    else:
        for each in published.values():
            show(show_optimization(each.report))
            show(page_line(each.page))
    if any(report.status == "interrupted" for report in reports.values()):
        raise typer.Exit(INTERRUPTED)
    if not all(report.is_complete for report in reports.values()):
        complain("Some sealed cases could not be asked or graded. The same command retries them.")
        raise typer.Exit(1)


def _ask_for_consent(config: OptimizationConfig, jobs: list[Job]) -> OptimizationConfig | None:
    """The settings with the user's answer, if there was anything to ask."""
    from prompt_better.cli.console import complain
    from prompt_better.report.shipment import CASES_SHOWN, consent_question
    from prompt_better.settings import remember_consent, settings_path

    if not (waiting := [job for job in jobs if job.plan.awaiting_consent.case_ids]):
        return None
    for job in waiting:
        examples = job.awaiting_consent(CASES_SHOWN)
        complain(consent_question(job.plan.prompt_name, job.plan.awaiting_consent, examples))
    answer = typer.confirm("May this project's cases ship, unless marked ship: false?", err=True)
    complain(f"Saved as ship_cases in {settings_path(config.prompts_dir, config.prompt_name)}")
    return remember_consent(config, ship_cases=answer)
