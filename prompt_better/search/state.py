"""The state of a running search, kept outside the optimizer so that a stop loses nothing."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, Self

from prompt_better.cases import Case
from prompt_better.errors import ModelError
from prompt_better.models import BudgetSpent
from prompt_better.progress import Progress, RaceRow
from prompt_better.runs.experiment import Scoring, Variant, run_experiment
from prompt_better.runs.record import average
from prompt_better.runtime import Program, program_of
from prompt_better.scoring.objective import Objective
from prompt_better.scoring.result import CaseResult
from prompt_better.search.problem import Problem
from prompt_better.spec import PromptSpec

PATIENCE = 40


@dataclass(eq=False)
class Candidate:
    """A prompt that the search is trying, with its results so far."""

    name: str
    spec: PromptSpec
    prior: float = 0.0
    """How much better than the original it is expected to be, before any call."""
    results: dict[str, CaseResult] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    state: Literal["racing", "dropped", "winner"] = "racing"
    program: Program | None = None

    @property
    def prompt_tokens(self) -> float:
        return average(result.prompt_tokens or None for result in list(self.results.values()))

    def race_row(self, objective: Objective) -> RaceRow:
        scored = [self.results[case_id] for case_id in list(self.scores)]
        return RaceRow(
            name=self.name,
            cases=len(self.results),
            score=round(objective.total(scored) / len(scored), 4) if scored else None,
            prompt_tokens=round(self.prompt_tokens),
            state=self.state,
        )


class SearchState:
    """The candidates of a running search, and the best of them so far."""

    def __init__(self, problem: Problem, scoring: Scoring, progress: Progress) -> None:
        self.problem, self.scoring, self.progress = problem, scoring, progress
        self.models = scoring.models
        self.candidates: list[Candidate] = []
        self.best = Candidate("original", problem.spec)
        self.dropped_proposals: Counter[str] = Counter()
        self.notes: list[str] = []
        self.has_usable_reply = False
        self._unusable = self._calls_in_flight = 0
        self._is_over, self._idle = False, threading.Condition()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # DSPy copies programs, and all the copies share one state.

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

    def program_of(self, candidate: Candidate) -> Program:
        if candidate.program is None:
            guide, folds = candidate.spec.guide, self.problem.folds
            guessing = folds().guessing(guide) if guide and folds else None
            candidate.program = program_of(candidate.spec, self.problem.twins, guessing)
        return candidate.program

    def ask(self, candidates: Sequence[Candidate], cases: Sequence[Case], label: str) -> None:
        variants = [Variant(c.name, self.program_of(c), self.models.student) for c in candidates]
        on_case = self.progress.counter(label, len(cases) * len(variants))
        block = run_experiment(variants, cases, self.scoring, on_case)
        for candidate, side in zip(candidates, block.sides, strict=True):
            for result in side.results:
                self.record(candidate, result)

    def record(self, candidate: Candidate, result: CaseResult) -> None:
        candidate.results[result.case_id] = result
        self.has_usable_reply |= result.outcome == "answered"
        self._unusable += result.outcome != "answered"
        # A teacher's wording gets its chance, which with DSPy's optimizers comes late.
        patience = PATIENCE * (1 if self.models.teacher is None else 3)
        if self._unusable >= patience and not self.has_usable_reply:
            raise ModelError(
                f"None of the student's first {patience} replies was usable ({result.problem}). "
                "To find out why, run: prompt-better doctor"
            )
        if (score := self.scoring.objective.in_comparison(result)) is not None:
            candidate.scores[result.case_id] = score

    def mark_winner(self, winner: PromptSpec) -> None:
        for candidate in self.candidates:
            is_winner = candidate.spec.fingerprint == winner.fingerprint
            is_winner |= candidate is self.best and winner.guide is not None
            candidate.state = "winner" if is_winner else "dropped"
        self.show()

    def race_rows(self) -> list[RaceRow]:
        return [candidate.race_row(self.scoring.objective) for candidate in list(self.candidates)]

    def show(self) -> None:
        self.progress.race(self.race_rows())
