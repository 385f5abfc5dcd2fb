"""What hooks have seen: of runs made in these pages, and in the log that the user's app writes."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pydantic import TypeAdapter

from prompt_better.errors import PromptBetterError
from prompt_better.runtime.events import Hook, RunEvent
from prompt_better.runtime.hooks import JudgeHook, RunEvaluation, RunUsage, UsageHook
from prompt_better.settings import Settings

KEPT = 1000
_TAIL_BYTES = 8 << 20
_LAST_SECOND = 250_000_000_000  # A date can be shown up to the year 9999.
_Record = RunEvent | RunEvaluation
_events, _grades = TypeAdapter(RunEvent), TypeAdapter(RunEvaluation)


@dataclass(frozen=True)
class Seen:
    event: RunEvent
    usage: RunUsage
    grade: RunEvaluation | None
    is_being_graded: bool
    is_from_log: bool


@dataclass(frozen=True)
class Overview:
    runs: list[Seen]
    """The newest first."""
    totals: UsageHook
    unreadable_lines: int

    @property
    def scores(self) -> list[float]:
        return [run.grade.score for run in self.runs if run.grade and run.grade.score is not None]

    @property
    def quality(self) -> float | None:
        return fmean(scores) if (scores := self.scores) else None


class Activity:
    def __init__(self) -> None:
        self._records: deque[_Record] = deque(maxlen=2 * KEPT)
        self._being_graded: set[str] = set()

    def hooks(self, grading: Settings | None) -> list[Hook]:
        """With `grading`, its teacher grades the response once the user has it."""
        judge = grading and JudgeHook(self._records.append, every=1, settings=grading)

        def keep(event: RunEvent) -> None:
            if judge and event.type == "response":
                self._being_graded.add(event.run_id)
            if event.is_last:
                self._records.append(event)
            try:
                if judge:
                    judge(event)
            except PromptBetterError as error:
                run = event.run_id, event.prompt_name, event.model
                self._records.append(RunEvaluation(*run, None, str(error)))
            finally:
                self._being_graded.discard(event.run_id)

        return [keep]

    def overview(self, log: Path) -> Overview:
        # Before and after, so that a run is never missing from both.
        waiting, own = set(self._being_graded), list(self._records)
        waiting, logged = waiting | set(self._being_graded), list(_read(log))
        grades = {r.run_id: r for r in (*own, *logged) if isinstance(r, RunEvaluation)}
        events = [r for r in (*own, *logged) if isinstance(r, RunEvent)]
        events = sorted(events, key=lambda event: -event.started_at)[:KEPT]
        usages: list[RunUsage] = []
        totals, made_here = UsageHook(usages.append), {record.run_id for record in own}
        for event in events:
            totals(event)
        runs = [
            Seen(e, usage, grades.get(e.run_id), e.run_id in waiting, e.run_id not in made_here)
            for e, usage in zip(events, usages, strict=True)
        ]
        return Overview(runs, totals, logged.count(None))


def _read(log: Path) -> Iterator[_Record | None]:
    """The end of the log, with None for a line that is no record."""
    if not log.is_file():
        return
    with log.open("rb") as file:
        start = file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        lines = file.read(_TAIL_BYTES).split(b"\n")
    # The first may have been cut by the seek, and the last is still being written.
    for line in filter(bytes.strip, lines[bool(start) : -1][-2 * KEPT :]):
        try:
            yield _record(line)
        except (ValueError, TypeError, RecursionError):
            yield None


def _record(line: bytes) -> _Record | None:
    parts = {"inputs": {}, "rationale": ""} | json.loads(line) | {"messages": []}
    if "score" in parts:
        return _grades.validate_python(parts)
    event = _events.validate_python(parts)
    is_sound = 0 <= event.started_at < _LAST_SECOND and 0 <= event.seconds < _LAST_SECOND
    has_counts = min(event.input_tokens, event.output_tokens) >= 0
    return event if event.is_last and is_sound and has_counts else None
