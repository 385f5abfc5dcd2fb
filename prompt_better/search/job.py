"""One search from start to end: the split, the optimizer, the tests and the sealed test."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean

from pydantic import BaseModel

from prompt_better.cases import Case
from prompt_better.cases.consent import Shipment
from prompt_better.changes.gate import Gate, GateResult
from prompt_better.changes.proposal import Attempt, Proposal
from prompt_better.errors import ModelError
from prompt_better.files import digest
from prompt_better.formats import dumps_spec
from prompt_better.models import Budget, BudgetSpent, ModelSession, context_window
from prompt_better.models.session import required
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer
from prompt_better.render.request import tokens_of
from prompt_better.review.diff import describe_changes
from prompt_better.runs.experiment import Scoring, Variant, run_experiment
from prompt_better.runs.record import Run, SearchLog, SearchStatus
from prompt_better.runs.task import SPLIT, Task, load_tasks
from prompt_better.runtime import PromptProgram
from prompt_better.scoring.evaluator import EvaluatorScorer
from prompt_better.scoring.stats import MIN_CASES_FOR_PROOF
from prompt_better.scoring.suite import tests_of
from prompt_better.search.base import DEFAULT, load_optimizer
from prompt_better.search.problem import Problem
from prompt_better.search.state import SearchState
from prompt_better.search.window import room_beside
from prompt_better.settings import Settings
from prompt_better.spec import PromptSpec

# Two calls a case, so the sealed test takes at most 60% of a budget in calls.
_SEALED_PER_CALL = 0.3
_NEGLIGIBLE_LEAD = 0.02
_STOPS = {
    "budget spent": "The budget ran out, so the search ended with its best so far.",
    "interrupted": "Interrupted. The best so far is saved, and the same command resumes.",
}


class Plan(BaseModel):
    """What `--dry-run` prints. Counts are upper estimates; None means that a plug-in decides."""

    prompt_name: str
    optimizer: str
    student: str
    teacher: str | None
    remote_endpoints: list[str]
    train_size: int
    eval_size: int
    candidates: list[str]
    student_calls: int | None
    student_prompt_tokens: int | None
    teacher_calls: int | None
    notes: list[str]
    awaiting_consent: Shipment
    """The most that could ship if `ship_cases` were set."""


@dataclass(frozen=True)
class SearchResult:
    """The end of a search. It is plain data, so that it can leave a job's process."""

    run: Run
    proposal: Proposal
    """The winner as a change to the prompt's file."""
    dspy_state: str

    @property
    def winner(self) -> Attempt:
        return self.proposal.attempts[0]


def prepare_searches(config: Settings, progress: Progress = SILENT) -> list[Search]:
    """Read and check everything. No model is asked and no file is written."""
    required(config.student, "student")
    return [Search(task, config) for task in load_tasks(config, progress)]


class Search:
    def __init__(self, task: Task, config: Settings) -> None:
        self._proposal = Proposal.about(task.spec, config)
        spec = task.consent.pruned(task.spec)
        if lost := len(task.spec.demos.all) - len(spec.demos.all):
            note = (
                f"{lost} of the prompt's demos may no longer ship or are stale, so both sides go "
                "without them. To take them out of the file, run: prompt-better demos --prune"
            )
            task = replace(task, spec=spec, notes=[*task.notes, note])
        self.task, self.config = task, config
        self._evaluator = EvaluatorScorer(spec, task.specs, config)
        self._optimizer = load_optimizer(config.optimizer)
        self._split = task.split(config)
        self._sealed = self._affordable(self._split.sealed)
        self._tests = sum(not test.skip for test in tests_of(spec))
        room = room_beside(spec, task.cases, context_window(config.student))
        calls = (config.max_calls or math.inf) - 2 * len(self._sealed) - self._tests
        self._problem = Problem(spec, self._split.train, config, task.consent, room, calls)
        self.plan = self._plan()

    def awaiting_consent(self, most: int) -> list[Case]:
        """Some of the cases that consent would allow, as they would ship."""
        return [*filter(None, map(self.task.consent.masked, self._problem.undecided[:most]))]

    def open_models(self, progress: Progress) -> ModelSession:
        config = self.config
        budget = Budget(config.max_calls, config.max_minutes, config.max_total_tokens)
        return ModelSession(config, self.task.run_name("optimize"), progress, budget)

    def run(self, models: ModelSession, progress: Progress) -> SearchResult:
        from prompt_better.search import driver  # DSPy takes a second to import.

        task = self.task
        self._split.save(task.results / SPLIT)
        if models.teacher:
            models.teacher.check()
        scoring = Scoring.by_labels(task.spec, task.cases, self._evaluator, models)
        state = SearchState(self._problem, scoring, progress)
        status: SearchStatus = "finished"
        winner, run, tests = None, None, GateResult()
        try:
            try:
                with models.budget.holding_back(2 * len(self._sealed) + self._tests):
                    winner = driver.search(self._optimizer, state, task.specs)
            except BudgetSpent:
                status, winner = "budget spent", state.best.spec
            state.mark_winner(winner)
            winner = task.consent.with_source(winner)
            tests = self._run_tests(winner, models, progress)
            run = self._sealed_test(winner, self._sealed, scoring, progress)
        except KeyboardInterrupt:
            status, models.is_interrupted = "interrupted", True
        winner = winner or task.consent.with_source(state.best.spec)
        run = self._described(
            run or self._sealed_test(winner, [], scoring, SILENT), winner, state, status
        )
        tests.dataset = run.sides[1].change
        problems = _obstacles(run) or tests.problems
        self._proposal.add(
            Attempt(name="winner", text=dumps_spec(winner), gate=tests, problems=problems)
        )
        return SearchResult(run, self._proposal, driver.dspy_state(state, winner))

    def _run_tests(
        self, winner: PromptSpec, models: ModelSession, progress: Progress
    ) -> GateResult:
        if winner.fingerprint == self.task.spec.fingerprint:
            return GateResult()
        try:
            return Gate(self.task, models, progress).check_tests(winner)
        except BudgetSpent:
            return GateResult(problems=["the budget did not cover the prompt's tests"])
        except ModelError as error:  # The sealed test is still worth having.
            return GateResult(problems=[f"its tests could not run ({error})"])

    def _sealed_test(
        self, winner: PromptSpec, cases: list[Case], scoring: Scoring, progress: Progress
    ) -> Run:
        student, sides = scoring.models.student, {"Before": self.task.spec, "After": winner}
        variants = [Variant(label, PromptProgram(spec), student) for label, spec in sides.items()]
        run = run_experiment(variants, [], scoring, kind="optimize")
        on_case = progress.counter("Sealed test", 2 * len(cases))
        # When the end cannot be foreseen, small steps leave whole pairs.
        step = student.threads if scoring.models.budget.is_metered else max(1, len(cases))
        with suppress(BudgetSpent):
            for start in range(0, len(cases), step):
                run.extend(run_experiment(variants, cases[start : start + step], scoring, on_case))
        return run

    def _described(
        self, run: Run, winner: PromptSpec, state: SearchState, status: SearchStatus
    ) -> Run:
        task, after, asked = self.task, run.sides[1], len(run.rows)
        others = replace(task, cases=self._sealed[:asked], other_cases=self._split.train)
        others.describe(run, others.cases, [task.spec, winner])
        after.usage, run.duplicates = state.models.usage(), task.duplicates
        run.changes = describe_changes(task.spec, winner)
        run.notes += [*self._consent_notes, *state.notes, *filter(None, [_STOPS.get(status)])]
        if asked < len(self._split.sealed) and status != "interrupted":
            run.notes.append(
                f"The budget covered {asked} of {len(self._split.sealed)} sealed cases."
            )
        bar = run.baseline.score if run.baseline else 0
        if 0 < bar < 1 and after.accuracy.score < bar + _NEGLIGIBLE_LEAD:
            run.notes.append(
                f"With no model, copying the best demo's answer is right on {bar:.0%}. "
                "This student adds little to that."
            )
        if run.model_labelled:
            run.notes.append(f"{run.model_labelled} of the sealed cases are model-labelled.")
        run.search = SearchLog(
            status=status,
            optimizer=self.plan.optimizer,
            seed=self.config.seed,
            train_size=len(self._split.train),
            race=state.race_rows(),
            dropped_proposals=state.dropped_proposals,
            instructions=winner.instructions.prompt,
            output_schema=winner.to_json_schema(),
        )
        return run

    def _affordable(self, sealed: list[Case]) -> list[Case]:
        """As many as the budget covers, in a seeded order so that any part is a fair sample."""
        config = self.config
        shuffled = sorted(sealed, key=lambda case: digest([config.seed, "sealed", case.key]))
        return (
            shuffled[: int(config.max_calls * _SEALED_PER_CALL)] if config.max_calls else shuffled
        )

    def _plan(self) -> Plan:
        config, estimate = self.config, self._optimizer.estimate(self._problem)
        calls = config.max_calls
        if estimate.student_calls is not None:
            needed = estimate.student_calls + 2 * len(self._sealed) + self._tests
            calls = min(needed, calls or needed)
        tokens = fmean(
            tokens_of(renderer.render(case.inputs, case.turns).messages)
            for renderer in map(Renderer, estimate.candidates.values() or [self.task.spec])
            for case in self._problem.distinct[:20]
        )
        teacher_calls = estimate.teacher_calls if config.teacher else 0
        if config.teacher and calls and teacher_calls is not None:
            teacher_calls += round(calls * fmean(map(self._evaluator.is_graded, self.task.cases)))
        notes = self.task.notes + self.task.duplicates + self._consent_notes
        if len(self._sealed) < MIN_CASES_FOR_PROOF:
            notes.append(f"Too few cases are sealed ({len(self._sealed)}) to prove a gain.")
        return Plan(
            prompt_name=self.task.spec.name,
            optimizer=config.optimizer or DEFAULT,
            student=config.student.model,
            teacher=config.teacher and config.teacher.model,
            remote_endpoints=config.remote_endpoints,
            train_size=len(self._split.train),
            eval_size=len(self._sealed),
            candidates=list(estimate.candidates),
            student_calls=calls,
            student_prompt_tokens=calls and round(calls * tokens),
            teacher_calls=teacher_calls,
            notes=notes,
            awaiting_consent=self.task.consent.shipment_of(self._problem.undecided),
        )

    @property
    def _consent_notes(self) -> list[str]:
        if not (count := len(self._problem.undecided)):
            return []
        return [
            f"{count:,} cases have no consent to ship inside the app, so they are not tried as "
            "demos, which usually bring most of the gain. To give it, use --ship-cases, or "
            'mark a case with "ship": true.'
        ]


def _obstacles(run: Run) -> list[str]:
    """Why the sealed test speaks against applying the winner, if it does."""
    after = run.sides[1]
    if after.change is None or after.change.difference <= 0:
        return ["the new prompt did not score higher on the sealed cases"]
    return [] if after.is_complete else ["some sealed cases could not be asked or graded"]
