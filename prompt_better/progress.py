"""How long jobs tell a front end what they are doing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Literal

from pydantic import BaseModel


class Standing(BaseModel):
    """A candidate in the race. Its score chose the winner, so it is no evidence of a gain."""

    name: str
    cases: int
    score: float | None
    prompt_tokens: int
    state: Literal["racing", "dropped", "winner"]


class Progress:
    """Receives events, from any thread. This base class ignores them."""

    def note(self, text: str) -> None:
        """Something that the user should read."""

    def step(self, label: str, done: int = 0, total: int | None = None) -> None:
        """What is being worked on now."""

    def race(self, standings: Sequence[Standing]) -> None:
        """The race's table has changed."""

    def counter(self, label: str, total: int) -> Callable[[], None]:
        """Starts a step. Each call of the result advances it by one."""
        done = count(1)
        self.step(label, 0, total)
        return lambda: self.step(label, next(done), total)


SILENT = Progress()
