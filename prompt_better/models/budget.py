"""A limit on what a run may spend."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from prompt_better.models.backend import Reply


class BudgetSpent(BaseException):
    """The budget has run out. DSPy's optimizers would score an `Exception` as 0 and go on."""


class Budget:
    """Limits on the student's calls and tokens, and on the minutes spent waiting for any model.

    A replayed call counts as it did when it was paid for, so that a resumed run stops where an
    undisturbed one would.
    """

    def __init__(
        self, calls: int | None = None, minutes: float | None = None, tokens: int | None = None
    ) -> None:
        self.max_calls = calls or math.inf
        self._max_seconds = (minutes or math.inf) * 60
        self._max_tokens = tokens or math.inf
        self.is_metered = bool(minutes or tokens)
        self._calls = self._answered = self._tokens = self._held_back = 0
        self._seconds = self._student_seconds = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def holding_back(self, calls: int) -> Iterator[None]:
        """Keep enough for `calls` later calls, though no more than half of the time or tokens."""
        self._held_back = calls
        try:
            yield
        finally:
            self._held_back = 0

    def calls_left(self) -> float:
        """How many more student calls fit, if they cost what the earlier ones did."""
        left = self.max_calls - self._calls - self._held_back
        for limit, spent, by_student in (
            (self._max_seconds, self._seconds, self._student_seconds),
            (self._max_tokens, self._tokens, self._tokens),
        ):
            if spent >= limit:
                return 0
            if by_student and limit < math.inf:
                each = by_student / self._answered
                kept = min(each * self._held_back, limit / 2)
                left = min(left, (limit - spent - kept) // each - (self._calls - self._answered))
        return max(left, 0)

    def admit(self, *, by_student: bool) -> None:
        with self._lock:
            is_spent = self.calls_left() < 1 if by_student else self._seconds >= self._max_seconds
            if is_spent:
                raise BudgetSpent
            self._calls += by_student

    def charge(self, reply: Reply, *, by_student: bool) -> None:
        with self._lock:
            self._seconds += reply.seconds
            if by_student:
                self._answered += 1
                self._student_seconds += reply.seconds
                self._tokens += reply.prompt_tokens + reply.completion_tokens
