"""Results go to stdout; progress and complaints go to stderr."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prompt_better.figures import escape_controls
from prompt_better.files import json_document
from prompt_better.progress import Progress, RaceRow, StageEvent

if TYPE_CHECKING:
    from rich.console import RenderableType

_SECONDS_BETWEEN_LOG_LINES = 10


def print_json(value: Any) -> None:
    sys.stdout.write(escape_controls(json_document(value)))


def print_text(text: str) -> None:
    sys.stdout.write(f"{escape_controls(text)}\n")


def print_pieces(pieces: Iterable[str]) -> None:
    for piece in pieces:
        sys.stdout.write(escape_controls(piece))
        sys.stdout.flush()
    sys.stdout.write("\n")


def complain(text: str) -> None:
    sys.stderr.write(f"{escape_controls(text)}\n")


def report_backup(path: Path, backup: Path | None) -> None:
    if backup:
        complain(f"The earlier {path} is kept as {backup.name}.")


def show(result: RenderableType, *, stderr: bool = False) -> None:
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    Console(stderr=stderr, width=None if is_terminal else 200).print(result)


class _Narrating(Progress):
    def stage(self, event: StageEvent) -> None:
        name = (event.agent or event.stage).capitalize()
        if event.status == "started":
            self.step(name)
        else:
            outcome = "refused: " * (event.status == "failed") + (event.summary or "passed")
            self.note(f"{name}: {outcome}")


class LogProgress(_Narrating):
    """A line now and then, for a pipe or a CI log."""

    def __init__(self) -> None:
        self._stream = sys.stderr  # The search redirects sys.stderr to silence DSPy.
        self._logged_at = time.monotonic()

    def note(self, text: str) -> None:
        self._stream.write(f"{escape_controls(text)}\n")

    def step(self, label: str, done: int = 0, total: int | None = None) -> None:
        if time.monotonic() - self._logged_at >= _SECONDS_BETWEEN_LOG_LINES:
            self._logged_at = time.monotonic()
            self.note(f"{label}: {done} of {total}" if total else f"{label}: {done}")


class LiveProgress(_Narrating):
    """The race and the current step, redrawn in place."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._step: tuple[str, int, int | None] = ("Starting", 0, None)
        self._race_rows: Sequence[RaceRow] = ()
        self._started = time.monotonic()
        self.live = Live(
            console=Console(file=sys.stderr),
            get_renderable=self._draw,
            refresh_per_second=2,  # The embedded model needs the cores.
            transient=True,
            redirect_stdout=False,
        )

    def note(self, text: str) -> None:
        self.live.console.print(escape_controls(text), markup=False, highlight=False, emoji=False)

    def step(self, label: str, done: int = 0, total: int | None = None) -> None:
        self._step = (label, done, total)

    def race(self, race_rows: Sequence[RaceRow]) -> None:
        self._race_rows = race_rows

    def _draw(self) -> RenderableType:
        from prompt_better.report.text import show_progress

        return show_progress(*self._step, time.monotonic() - self._started, self._race_rows)


@contextmanager
def progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield LogProgress()
        return
    view = LiveProgress()
    with view.live:
        yield view
