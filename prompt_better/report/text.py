"""Building blocks for the terminal, in which users' text stays text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Group
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from prompt_better.figures import escape_controls, ranked
from prompt_better.progress import RaceRow

if TYPE_CHECKING:
    from prompt_better.models import Usage
    from prompt_better.models.doctor import Diagnosis


def line(text: str, style: str = "") -> Text:
    return Text(escape_controls(text), style=style)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str | Text]], text_columns: int = 1
) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        justify = "left" if index < text_columns else "right"
        drawn.add_column(line(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        drawn.add_row(*(cell if isinstance(cell, Text) else line(cell) for cell in row))
    return drawn


def usage_lines(usage: Mapping[str, Usage]) -> list[Text]:
    return [line(caveat, "yellow") for used in usage.values() for caveat in used.caveats] + [
        line(
            f"{role.capitalize()}: {used.calls} calls"
            + (f" ({used.replayed} from the journal)" if used.replayed else "")
            + f", {used.prompt_tokens + used.completion_tokens:,} tokens, {used.seconds:.0f} s",
            "dim",
        )
        for role, used in usage.items()
    ]


CANDIDATES_SHOWN = 14
_STATE_STYLES = {"racing": "", "dropped": "dim", "winner": "bold green"}


def show_progress(
    label: str, done: int, total: int | None, seconds: float, race_rows: Sequence[RaceRow]
) -> Group:
    status = Table.grid(padding=(0, 1))
    count = f"{done}/{total}" if total else str(done or "")
    clock = line(f"{seconds // 60:.0f}:{int(seconds % 60):02}", "dim")
    status.add_row(clock, ProgressBar(total, done, width=20), line(count), line(label))
    return Group(show_race(race_rows), "", status) if race_rows else Group(status)


def show_race(race_rows: Sequence[RaceRow]) -> Table:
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
        for s in ranked(race_rows)[:CANDIDATES_SHOWN]
    )
    return table(("Candidate", "", "Cases", "Race score", "Tokens"), rows, text_columns=2)


_STYLES = {"ok": "green", "problem": "bold red", "unknown": "yellow"}


def show_diagnosis(diagnosis: Diagnosis) -> Group:
    rows = Table.grid(padding=(0, 2))
    for finding in diagnosis.findings:
        detail = f"{finding.detail}\n{finding.fix}" if finding.fix else finding.detail
        rows.add_row(
            line(finding.status, _STYLES[finding.status]), line(finding.check), line(detail)
        )
    return Group(line(f"{diagnosis.role.capitalize()}: {diagnosis.address}", "bold"), rows, "")
