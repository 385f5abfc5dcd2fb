"""How long jobs tell a front end what they are doing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Literal

from pydantic import BaseModel


class RaceRow(BaseModel):
    """A candidate in the race. Its score chose the winner, so it is no evidence of a gain."""

    name: str
    cases: int
    score: float | None
    prompt_tokens: int
    state: Literal["racing", "dropped", "winner"]


class StageEvent(BaseModel):
    """A stage of authoring has begun or ended. Subclasses carry what it made."""

    stage: str
    agent: str = ""
    """Tells apart those who share a stage, such as `creator 2`."""
    status: Literal["started", "done", "failed"]
    summary: str = ""


class Progress:
    """Receives events, from any thread. This base class ignores them. Raising stops the job."""

    def note(self, text: str) -> None:
        """Something that the user should read."""

    def step(self, label: str, done: int = 0, total: int | None = None) -> None:
        """What is being worked on now."""

    def race(self, race_rows: Sequence[RaceRow]) -> None:
        """The race's table has changed."""

    def stage(self, event: StageEvent) -> None:
        """A stage of the Board, or an attempt at a change, has begun or ended."""

    def counter(self, label: str, total: int) -> Callable[[], None]:
        """Starts a step. Each call of the result advances it by one."""
        done = count(1)
        self.step(label, 0, total)
        return lambda: self.step(label, next(done), total)


SILENT = Progress()
