"""A run's sides as rows of text, for the terminal and the summary."""

from __future__ import annotations

from prompt_better.figures import points, points_span, seconds, share, span
from prompt_better.report.run import Run, Side


def standings(run: Run) -> list[list[str]]:
    """The header comes first, and a column that no side fills is left out."""
    rows = [_figures(side) for side in run.sides]
    fullest = max(rows, key=len)
    header = list(fullest)
    return [header, *([row.get(title, "") for title in header] for row in rows)]


def _figures(side: Side) -> dict[str, str]:
    row, report = {"": side.label, "Fields right": "no score"}, side.evaluation
    if side.is_scored:
        row["Fields right"] = f"{share(report.accuracy)} ({span(report.accuracy_interval)})"
    if change := side.change:
        row["Better"], row["Worse"] = f"{change.wins:,}", f"{change.losses:,}"
        row["Change"] = f"{points(change.difference)} ({points_span(change.interval)})"
    row["Tokens"], row["Time"] = f"{side.prompt_tokens:,.0f}", seconds(side.seconds)
    return row | ({"Verdict": side.verdict} if side.verdict else {})
