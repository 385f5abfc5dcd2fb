"""Setting runs side by side."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import AsJson, with_flags

_SIDES = {"prompts_dir": options.PROMPT["prompts_dir"]} | options.panel(
    "Sides: the first is the baseline",
    prompts=(list[str], "A prompt's name or file. May be repeated.", "--prompt"),
    models=(list[str], "NAME, NAME@URL, local:REPOSITORY or apple:. May be repeated.", "--model"),
    runs=(list[str], "A stored run's id or file: before, then after.", "--run"),
)


@with_flags(_SIDES, options.STUDENT, options.TEACHER, options.SCORING)
def compare(
    sealed: Annotated[
        bool, typer.Option("--sealed", help="Only the cases of the last sealed test.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 if any case got worse, by chance or not.")
    ] = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Compare prompts, models or the last two runs, and exit 1 on a regression."""
    from prompt_better.cli.console import complain, print_json, progress, show
    from prompt_better.report.compare import compare_and_report, report_of

    sides = {name: flags.pop(name) or [] for name in ("prompts", "models", "runs")}
    flags["prompt_name"] = next(iter(sides["prompts"]), None)
    is_live = sides["models"] or sides["prompts"][1:]
    config = options.measuring(flags) if is_live else options.settings(flags)
    with progress() as view:
        published = compare_and_report(config, view, sealed=sealed, **sides)
    report = report_of(published)
    if as_json:
        print_json({report.prompt_name: report.model_dump(mode="json")})
    else:
        from prompt_better.report.runs import show_comparison
        from prompt_better.report.text import page_line

        show(show_comparison(published.report))
        show(page_line(published.page))
    if report.verdict in ("regressed", "incomplete"):
        complain(f"{report.prompt_name}: {report.verdict}.")
        raise typer.Exit(1)
    if strict and any(side.worse for side in report.sides):
        complain(f"{report.prompt_name}: some cases got worse, which --strict does not allow.")
        raise typer.Exit(1)


@with_flags(options.PROMPT)
def runs(as_json: AsJson = False, **flags: Any) -> None:
    """List a prompt's stored runs, newest first."""
    from prompt_better.cli.console import print_json, print_text, show
    from prompt_better.report.history import list_runs, results_of_prompt

    config = options.settings(flags)
    found = list_runs(results_of_prompt(config.prompts_dir, config.prompt_name))
    if as_json:
        print_json([{"id": run.id} | run.model_dump(mode="json") for run in found])
    elif found:
        from prompt_better.report.runs import show_history

        show(show_history(found))
    else:
        print_text("There are no runs yet. Each evaluate, optimize and compare stores one.")
