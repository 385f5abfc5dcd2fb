"""Building blocks in which users' text stays text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from prompt_better.models import Usage
from prompt_better.report.inert import inert


def line(text: str, style: str = "") -> Text:
    return Text(inert(text), style=style)


def page_line(page: Path) -> Text:
    return line(f"Every case: {page}", "dim")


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
