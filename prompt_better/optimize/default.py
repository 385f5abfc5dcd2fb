"""The default optimizer: MIPROv2's three stages, rebuilt for a slow student."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from dspy.teleprompt import Teleprompter

from prompt_better.cases import Case
from prompt_better.optimize.base import BaseOptimizer, Estimate
from prompt_better.optimize.entrants import build_entrants, is_usable, race_order, usable_demos
from prompt_better.optimize.hints import described, with_hints
from prompt_better.optimize.problem import Problem
from prompt_better.optimize.program import PromptProgram, within_limit
from prompt_better.optimize.proposals import Proposer
from prompt_better.optimize.race import BLOCK, Race
from prompt_better.optimize.session import Candidate, Session
from prompt_better.optimize.traces import bootstrap_traces, needs_traces, with_reasoning
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import Demo, PromptSpec


@dataclass(frozen=True)
class Effort:
    candidates: int
    demo_calls: int
    teacher_rounds: int
    wording_calls: int
    trace_attempts: int


_MOSTLY = 2 / 3
EFFORTS = {
    "light": Effort(5, demo_calls=130, teacher_rounds=1, wording_calls=50, trace_attempts=12),
    "medium": Effort(8, demo_calls=400, teacher_rounds=2, wording_calls=150, trace_attempts=24),
    "heavy": Effort(14, demo_calls=1000, teacher_rounds=4, wording_calls=400, trace_attempts=60),
}


class RacingSearch(Teleprompter):
    """Demos at no student cost, a race among them, then the teacher's wording for the winner."""

    def __init__(self, problem: Problem, *, reasoning: bool) -> None:
        self._problem, self._effort = problem, EFFORTS[problem.config.auto_mode]
        self._reasoning = reasoning
        hinted = with_hints(problem.spec, problem.distinct)
        if hinted.format == "yaml" and not hinted.is_bare:  # There, silence is only the default.
            hinted = described(hinted)
        self._base = with_reasoning(hinted) if reasoning else hinted
        own = problem.own_demos.mapped(lambda demo: demo if is_usable(self._base, demo) else None)
        if own.all and not problem.demos:  # Nothing could take their place.
            self._base = within_limit(self._base.replace(demos=own), problem)
        self._demos = list(problem.demos.values())
        self._needs_traces = bool(self._demos and problem.demos_allowed(1)) and needs_traces(
            self._base, self._demos
        )

    def estimate(self) -> Estimate:
        effort, has_teacher = self._effort, self._problem.config.teacher is not None
        entrants = self._entrants(self._demos, self._problem.calls_for_search)
        traces = effort.trace_attempts * self._needs_traces
        racing = min(self._demo_calls(entrants), len(entrants) * len(self._problem.distinct))
        return Estimate(
            student_calls=racing + (effort.wording_calls if has_teacher else traces),
            teacher_calls=2 * effort.teacher_rounds + traces if has_teacher else 0,
            candidates={entrant.name: entrant.spec for entrant in entrants},
        )

    def compile(self, student: PromptProgram, **_: Any) -> PromptProgram:
        session, effort, config = student.session, self._effort, self._problem.config
        demos = self._demos
        if self._needs_traces:
            session.best = Candidate("no demos", self._base)
            demos = bootstrap_traces(session, self._base, effort.trace_attempts)
        cases = race_order(self._problem)
        entrants = self._entrants(demos, session.models.budget.calls_left())
        leader = Race(session, cases, entrants).run(self._demo_calls(entrants), config.num_trials)
        if challengers := self._challengers(session, leader):
            leader = Race(session, cases, [leader, *challengers]).run(effort.wording_calls)
        return PromptProgram(session, leader.spec)

    def _demo_calls(self, entrants: list[Candidate]) -> int:
        return max(self._effort.demo_calls, 2 * BLOCK * len(entrants))

    def _entrants(self, demos: list[Demo], calls: float) -> list[Candidate]:
        """As many as the calls can tell apart. With few calls, that is just the favourite."""
        problem = self._problem
        count = problem.config.num_candidates or self._effort.candidates
        block = min(BLOCK, len(problem.distinct))
        count = int(max(1, min(count, calls / block)))
        original = Candidate("original", within_limit(problem.spec, problem))
        entrants = [original] if count > 1 and not self._reasoning else []
        usable = usable_demos(self._base, demos)
        entrants += build_entrants(problem, self._base, usable, count - len(entrants))
        return entrants or [original]

    def _challengers(self, session: Session, leader: Candidate) -> list[Candidate]:
        teacher = session.models.teacher
        if teacher is None or session.models.budget.calls_left() < BLOCK:
            return []
        if leader.merits and min(leader.merits.values()) >= 1:
            return []
        if self._problem.config.auto_mode == "light" and _errs_by_following(leader, self._problem):
            session.notes.append(
                "The teacher was not asked: most mistakes repeat a demo's answer, which more "
                "cases would fix and wording would not. --auto medium asks it anyway."
            )
            return []
        return Proposer(session, teacher, leader).challengers(self._effort.teacher_rounds)


def _errs_by_following(leader: Candidate, problem: Problem) -> bool:
    """Whether most wrong values are those of the nearest demo."""
    if not leader.spec.demos.pool:
        return False
    followed = []
    for case in problem.distinct:
        if (result := leader.results.get(case.example_id)) and result.field_scores:
            shown = [demo.output for demo in leader.renderer.demos_for(case.key)][-1:]
            given = result.candidate_output or {}
            wrong = [name for name, score in result.field_scores.items() if score < 1]
            followed += [
                name in given and given[name] in (d[name] for d in shown) for name in wrong
            ]
    return bool(followed) and fmean(followed) >= _MOSTLY


class DefaultOptimizer(BaseOptimizer):
    reasoning = False

    def estimate(self, problem: Problem) -> Estimate:
        return RacingSearch(problem, reasoning=self.reasoning).estimate()

    def compile(
        self,
        config: OptimizationConfig,
        spec: PromptSpec,
        specs: Mapping[str, PromptSpec],
        student_lm: Any,
        teacher_lm: Any,
        trainset: list[Case],
        evalset: list[Case],
        metric: Callable[..., float],
        module: Any,
    ) -> Any:
        return RacingSearch(module.session.problem, reasoning=self.reasoning).compile(module)


class ReasoningOptimizer(DefaultOptimizer):
    """The same search, for a prompt that writes its reasoning before its answer."""

    reasoning = True
