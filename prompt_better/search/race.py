"""Candidates meet the same cases in blocks, and those that fall behind are asked no more."""

from __future__ import annotations

import math
from collections.abc import Sequence

from prompt_better.cases import Case
from prompt_better.scoring.result import CaseResult
from prompt_better.search.state import Candidate, SearchState

BLOCK = 10
# A candidate's prior weighs as much as this many cases.
PRIOR_CASES = 10
# Standard deviations behind the leader at which a candidate is dropped mid-round.
HOPELESS = 1.5
_EQUAL = 1e-9


class Race:
    """Successive halving. It only chooses: the sealed test alone can show a gain."""

    def __init__(
        self, state: SearchState, cases: Sequence[Case], candidates: list[Candidate]
    ) -> None:
        self._state, self._cases, self._alive = state, cases, candidates
        self._seen = 0
        self.calls = 0
        state.candidates += [c for c in candidates if c not in state.candidates]

    def run(self, calls: int, rounds: int | None = None) -> Candidate:
        """The winner, found with at most `calls` new student calls."""
        self._keep(self._alive)
        rounds = rounds or max(1, math.ceil(math.log2(len(self._alive))))
        for rounds_left in range(rounds, 0, -1):
            at_start = self.calls
            while not self._is_decided():
                # Asked afresh, because a budget in time or tokens learns what a call costs.
                left = min(calls - self.calls, self._state.models.budget.calls_left())
                spent = self.calls - at_start
                if not self._run_block((left + spent) / rounds_left - spent):
                    break
            if self._seen:
                count = math.ceil(len(self._alive) ** (1 - 1 / rounds_left))
                self._keep(sorted(self._alive, key=self._estimate, reverse=True)[:count])
        self._keep([])
        return self._alive[0]

    def _run_block(self, allowance: float) -> bool:
        end = min(self._seen + max(BLOCK, self._state.models.student.threads), len(self._cases))
        while end > self._seen and sum(len(self._unasked(c, end)) for c in self._alive) > allowance:
            end -= 1
        if end == self._seen:
            return False
        calls = sum(len(self._unasked(candidate, end)) for candidate in self._alive)
        label = f"Racing on cases {self._seen + 1} to {end}"
        self._state.ask(self._alive, self._cases[self._seen : end], label)
        self.calls += calls
        self._seen = end
        leader = self._leader()
        self._keep([c for c in self._alive if not self._is_hopeless(c, leader)])
        return True

    def _unasked(self, candidate: Candidate, end: int) -> list[Case]:
        return [case for case in self._cases[:end] if case.example_id not in candidate.results]

    def _results(self, candidate: Candidate) -> list[CaseResult]:
        """On the cases that have a score for everyone still racing."""
        ids = (case.example_id for case in self._cases[: self._seen])
        return [candidate.results[i] for i in ids if all(i in c.scores for c in self._alive)]

    def _scores(self, candidate: Candidate) -> list[float]:
        """Its parts in the objective, each less the recall that it lacks."""
        results, objective = self._results(candidate), self._state.scoring.objective
        penalty = objective.recall_missing(results)
        return [part.value - penalty for part in objective.parts(results)]

    def _estimate(self, candidate: Candidate) -> float:
        """The sum of its scores, plus its prior as if that had been scored on `PRIOR_CASES`."""
        return sum(self._scores(candidate)) + PRIOR_CASES * candidate.prior

    def _leader(self) -> Candidate:
        """The best estimate, unless a cheaper prompt has done at least as well."""
        best = max(self._alive, key=self._estimate)
        if self._seen < min(BLOCK // 2, len(self._cases)):
            return best
        bar = sum(self._scores(best)) - _EQUAL
        # On so few cases, a prompt without demos often draws level by luck.
        rivals = (
            c
            for c in self._alive
            if c.spec.demos.all or not best.spec.demos.all or self._is_flawless(c)
        )
        as_good = [c for c in rivals if sum(self._scores(c)) >= bar]
        return min(as_good, key=lambda c: c.prompt_tokens or math.inf)

    def _is_hopeless(self, candidate: Candidate, leader: Candidate) -> bool:
        """Whether it trails by `HOPELESS` times the root of the summed squared differences."""
        pairs = zip(self._scores(candidate), self._scores(leader), strict=True)
        spread = math.sqrt(sum((own - best) ** 2 for own, best in pairs) + 1)
        return self._estimate(leader) - self._estimate(candidate) > HOPELESS * spread

    def _is_decided(self) -> bool:
        if self._seen and not self._state.has_usable_reply:
            return True  # More of the same would tell nothing.
        is_flawless = self._seen >= 2 * BLOCK and self._is_flawless(self._leader())
        return len(self._alive) == 1 or (is_flawless and not self._state.scoring.objective.plug_in)

    def _is_flawless(self, candidate: Candidate) -> bool:
        return min(candidate.scores.values(), default=0) >= 1

    def _keep(self, survivors: list[Candidate]) -> None:
        leader = self._state.best = self._leader()
        for candidate in self._alive:
            candidate.state = "racing" if candidate in (leader, *survivors) else "dropped"
        self._alive = [candidate for candidate in self._alive if candidate.state == "racing"]
        self._state.show()
