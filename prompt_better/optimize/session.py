"""The state of a running search, kept outside the optimizer so that a stop loses nothing."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

from prompt_better.errors import ModelError
from prompt_better.evaluate import EvaluationResult, Scorer
from prompt_better.evaluate.record import average
from prompt_better.models import BudgetSpent
from prompt_better.optimize.problem import Problem
from prompt_better.progress import Progress, Standing
from prompt_better.render import Renderer
from prompt_better.spec import PromptSpec

PATIENCE = 40


@dataclass(eq=False)
class Candidate:
    name: str
    spec: PromptSpec
    prior: float = 0.0
    """How much better than the original it is expected to be, before any call."""
    results: dict[str, EvaluationResult] = field(default_factory=dict)
    merits: dict[str, float] = field(default_factory=dict)
    state: Literal["racing", "dropped", "winner"] = "racing"

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.spec)

    @property
    def prompt_tokens(self) -> float:
        return average(result.prompt_tokens or None for result in list(self.results.values()))

    def standing(self) -> Standing:
        merits = list(self.merits.values())
        return Standing(
            name=self.name,
            cases=len(self.results),
            score=round(average(merits), 4) if merits else None,
            prompt_tokens=round(self.prompt_tokens),
            state=self.state,
        )


class Session:
    def __init__(self, problem: Problem, scorer: Scorer, progress: Progress) -> None:
        self.problem, self.scorer, self.progress = problem, scorer, progress
        self.models = scorer.models
        self.candidates: list[Candidate] = []
        self.best = Candidate("original", problem.spec)
        self.dropped_proposals: Counter[str] = Counter()
        self.notes: list[str] = []
        self.has_usable_reply = False
        self._unusable = self._calls_in_flight = 0
        self._is_over, self._idle = False, threading.Condition()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # DSPy copies programs, and all the copies share one session.

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Around a call that one of DSPy's threads makes."""
        with self._idle:
            if self._is_over:
                raise BudgetSpent
            self._calls_in_flight += 1
        try:
            yield
        finally:
            with self._idle:
                self._calls_in_flight -= 1
                self._idle.notify_all()

    def end(self) -> None:
        """DSPy's threads outlive a stop, and would spend what is kept for the sealed test."""
        with self._idle:
            self._is_over = True
            self._idle.wait_for(lambda: not self._calls_in_flight)

    def record(self, candidate: Candidate, result: EvaluationResult) -> None:
        candidate.results[result.example_id] = result
        self.has_usable_reply |= result.outcome == "answered"
        self._unusable += result.outcome != "answered"
        # A teacher's wording gets its chance, which with DSPy's optimizers comes late.
        patience = PATIENCE * (1 if self.models.teacher is None else 3)
        if self._unusable >= patience and not self.has_usable_reply:
            raise ModelError(
                f"None of the student's first {patience} replies was usable ({result.problem}). "
                "To find out why, run: prompt-better doctor"
            )
        if (merit := self.scorer.merit(result)) is not None:
            candidate.merits[result.example_id] = merit

    def standings(self) -> list[Standing]:
        return [candidate.standing() for candidate in list(self.candidates)]

    def show(self) -> None:
        self.progress.race(self.standings())
