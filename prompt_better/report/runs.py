"""A comparison and the history in the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.console import RenderableType, group
from rich.table import Table

from prompt_better.figures import counted, share
from prompt_better.report.run import LOSSES, Run, RunSummary
from prompt_better.report.standings import standings
from prompt_better.report.text import line, table

IDS_SHOWN, SIDES_AS_COLUMNS = 8, 3
_STYLES = {"good": "green", "warn": "yellow", "bad": "red", "plain": ""}


@group()
def show_comparison(run: Run) -> Iterator[RenderableType]:
    summary = run.summary
    yield line(f"{summary.prompt_name}: {counted(summary.count)}", "bold")
    yield from (line(f"• {change}") for change in run.changes)
    grid = standings(run)
    # A few sides fit a terminal best as columns, and many as rows.
    header, *rows = zip(*grid, strict=True) if len(run.sides) <= SIDES_AS_COLUMNS else grid
    yield from ("", table(header, rows), "")
    for number, side in enumerate(run.sides):
        if worse := [result.example_id for result in run.results_with(number, LOSSES)]:
            more = f" and {len(worse) - IDS_SHOWN:,} more" if worse[IDS_SHOWN:] else ""
            yield line(f"{side.label} is worse on {', '.join(worse[:IDS_SHOWN])}{more}.")
    yield line(f"Changes are percentage points of {run.measure}, with 95% intervals.", "dim")
    if labelled := run.sides[-1].evaluation.model_labelled:
        yield line(f"{labelled} of the cases are model-labelled.", "dim")
    yield from (line(note, "yellow") for note in run.notes)
    yield ""
    yield line(f"Verdict: {summary.verdict}", f"bold {_STYLES[summary.tone]}")
    yield line(summary.headline)


def show_history(runs: Sequence[RunSummary]) -> Table:
    rows = (
        (
            run.id,
            run.kind,
            ", ".join(run.models),
            line(run.verdict or "", _STYLES[run.tone]),
            f"{run.count:,}",
            "" if run.score is None else share(run.score),
        )
        for run in runs
    )
    drawn = table(("Run", "Command", "Model", "Verdict", "Cases", "Right"), rows, text_columns=4)
    drawn.columns[0].no_wrap = True  # It is there to be copied.
    return drawn
