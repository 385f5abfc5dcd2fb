"""A running job in the terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Group
from rich.progress_bar import ProgressBar
from rich.table import Table

from prompt_better.figures import ranked
from prompt_better.progress import Standing
from prompt_better.report.text import line, table

CANDIDATES_SHOWN = 14
_STATE_STYLES = {"racing": "", "dropped": "dim", "winner": "bold green"}


def show_progress(
    label: str, done: int, total: int | None, seconds: float, standings: Sequence[Standing]
) -> Group:
    status = Table.grid(padding=(0, 1))
    count = f"{done}/{total}" if total else str(done or "")
    clock = line(f"{seconds // 60:.0f}:{int(seconds % 60):02}", "dim")
    status.add_row(clock, ProgressBar(total, done, width=20), line(count), line(label))
    return Group(show_race(standings), "", status) if standings else Group(status)


def show_race(standings: Sequence[Standing]) -> Table:
    rows = (
        [
            line(cell, _STATE_STYLES[s.state])
            for cell in (
                s.name,
                s.state,
                str(s.cases),
                "" if s.score is None else f"{s.score:.0%}",
                str(s.prompt_tokens or ""),
            )
        ]
        for s in ranked(standings)[:CANDIDATES_SHOWN]
    )
    return table(("Candidate", "", "Cases", "Race score", "Tokens"), rows, text_columns=2)
