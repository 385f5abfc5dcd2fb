"""`optimize`: split, search, sealed test, results."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from prompt_better.cases import Case, split_cases
from prompt_better.evaluate import Scorer, load_evaluator
from prompt_better.evaluate.job import OPTIMIZE_REPORT
from prompt_better.evaluate.loop import grading_rule
from prompt_better.evaluate.paired import MIN_CASES_FOR_PROOF, measure_name
from prompt_better.evaluate.record import Measurement, average, summarize
from prompt_better.evaluate.task import Task, load_tasks
from prompt_better.files import digest, read_text
from prompt_better.models import Budget, BudgetSpent, context_window, open_models
from prompt_better.models.team import required
from prompt_better.optimize.applying import obstacle
from prompt_better.optimize.base import DEFAULT, load_optimizer
from prompt_better.optimize.changes import describe_changes
from prompt_better.optimize.guess import guess_scores
from prompt_better.optimize.problem import Problem
from prompt_better.optimize.record import OptimizeReport, Plan, Status
from prompt_better.optimize.sealed import (
    SealedTest,
    compare,
    judge,
    run_sealed_test,
)
from prompt_better.optimize.session import Session
from prompt_better.optimize.window import room_beside
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer
from prompt_better.render.request import tokens_of
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec, save_spec
from prompt_better.spec.paths import suites_of
from prompt_better.writing import check_writable, write_file, write_lock, write_record

DSPY_STATE = "dspy.json"
SPLIT = "split.json"
# Two calls a case, so the sealed test takes at most 60% of a budget in calls.
_SEALED_PER_CALL = 0.3
_NEGLIGIBLE_LEAD = 0.02


@dataclass(frozen=True)
class Search:
    """A search that has ended. With no sealed test, the two measurements have no cases."""

    task: Task
    report: OptimizeReport
    cases: list[Case]
    before: Measurement
    after: Measurement


Keep = Callable[[Search], None]


def prepare_jobs(config: OptimizationConfig, progress: Progress = SILENT) -> list[Job]:
    """Read and check everything. No model is asked and no file is written."""
    required(config.student, "student")
    return [Job(task, config) for task in load_tasks(config, progress)]


def run_jobs(
    jobs: list[Job], progress: Progress = SILENT, keep: Keep | None = None
) -> dict[str, OptimizeReport]:
    """After Ctrl-C, the last report's status is `interrupted`."""
    reports = {}
    for job in jobs:
        report = reports[job.plan.prompt_name] = job.run(progress, keep)
        if report.status == "interrupted":
            break
    return reports


class Job:
    def __init__(self, task: Task, config: OptimizationConfig) -> None:
        spec = task.consent.pruned(task.spec)
        if lost := len(task.spec.demos.all) - len(spec.demos.all):
            note = (
                f"{lost} of the prompt's demos may no longer ship or are stale, so both sides go "
                "without them. To take them out of the file, run: prompt-better demos --prune"
            )
            task = replace(task, spec=spec, notes=[*task.notes, note])
        self._task, self._config = task, config
        self._evaluator = load_evaluator(config.evaluator)
        self._optimizer = load_optimizer(config.optimizer)
        self._is_graded = grading_rule(config, spec, self._evaluator, sparing=True)
        self._split = split_cases(
            spec, task.cases, config.train_ratio, config.seed, task.results / SPLIT
        )
        self._sealed = self._affordable(self._split.sealed)
        room = room_beside(spec, task.cases, context_window(config.student))
        calls = (config.max_calls or math.inf) - 2 * len(self._sealed)
        self._problem = Problem(spec, self._split.train, config, task.consent, room, calls)
        self.plan = self._plan()

    def run(self, progress: Progress = SILENT, keep: Keep | None = None) -> OptimizeReport:
        """`keep` can write more files into the same set of results."""
        from prompt_better.optimize import driver  # DSPy takes a second to import.

        task, config = self._task, self._config
        budget = Budget(config.max_calls, config.max_minutes, config.max_total_tokens)
        with open_models(config, task.run_name("optimize"), budget, progress) as models:
            task.begin(OPTIMIZE_REPORT)
            if config.apply and task.spec.source_path:
                check_writable(task.spec.source_path)
            if models.teacher:
                models.teacher.check()
            scorer = Scorer(task.spec, task.specs, config, models, self._evaluator, self._is_graded)
            session = Session(self._problem, scorer, progress)
            status: Status = "finished"
            winner, test = None, SealedTest()
            try:
                try:
                    with budget.holding_back(2 * len(self._sealed)):
                        winner = driver.search(self._optimizer, session, task.specs)
                except BudgetSpent:
                    status, winner = "budget spent", session.best.spec
                _crown(session, winner)
                winner = task.consent.with_source(winner)
                test = run_sealed_test(scorer, winner, self._sealed, progress)
            except KeyboardInterrupt:
                status = "interrupted"
            winner = task.consent.with_source(winner or session.best.spec)
            before, after = (
                scorer.measurement(spec, summarize(spec, config.student.model, test.cases, results))
                for spec, results in ((task.spec, test.before), (winner, test.after))
            )
            report = self._report(session, test, before, after, status)
            state = driver.dspy_state(session, winner)
            with write_lock():
                save_spec(winner, task.optimized_file)
                write_file(task.results / DSPY_STATE, state, backup=False)
                self._split.save(task.results / SPLIT)
                if config.apply:
                    self._apply(winner, report)
                write_record(task.results / OPTIMIZE_REPORT, report)
                if keep:
                    keep(Search(task, report, test.cases, before, after))
            if status != "interrupted":
                models.finish(has_gaps=any(r.outcome == "error" for r in test.before + test.after))
        return report

    def _affordable(self, sealed: list[Case]) -> list[Case]:
        """In a seeded order, so that any part of them is a fair sample."""
        config = self._config
        shuffled = sorted(sealed, key=lambda case: digest([config.seed, "sealed", case.key]))
        return (
            shuffled[: int(config.max_calls * _SEALED_PER_CALL)] if config.max_calls else shuffled
        )

    def _plan(self) -> Plan:
        config, estimate = self._config, self._optimizer.estimate(self._problem)
        calls = config.max_calls
        if estimate.student_calls is not None:
            needed = estimate.student_calls + 2 * len(self._sealed)
            calls = min(needed, calls or needed)
        sample = self._problem.distinct[:20]
        renderers = map(Renderer, estimate.candidates.values() or [self._task.spec])
        tokens = fmean(
            tokens_of(renderer.render(case.inputs, case.turns).messages)
            for renderer in renderers
            for case in sample
        )
        teacher_calls = estimate.teacher_calls if config.teacher else 0
        if config.teacher and calls and teacher_calls is not None:
            teacher_calls += round(calls * fmean(map(self._is_graded, self._task.cases)))
        notes = self._task.notes + self._task.duplicates + self._consent_notes
        if len(self._sealed) < MIN_CASES_FOR_PROOF:
            notes.append(f"Too few cases are sealed ({len(self._sealed)}) to prove a gain.")
        return Plan(
            prompt_name=self._task.spec.name,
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
            awaiting_consent=self._task.consent.shipment_of(self._problem.undecided),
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

    def awaiting_consent(self, most: int) -> list[Case]:
        """Some of the cases that consent would allow, as they would ship."""
        return [*filter(None, map(self._task.consent.masked, self._problem.undecided[:most]))]

    def _report(
        self, session: Session, test: SealedTest, old: Measurement, new: Measurement, status: Status
    ) -> OptimizeReport:
        task, winner = self._task, new.spec
        comparison = compare(test, session.scorer)
        verdict, summary = judge(comparison)
        before = after = guess = None
        if test.cases:
            before, after = old.evaluation, new.evaluation
            guess = fmean(guess_scores(task.spec, self._problem.distinct, test.cases))
        measure = measure_name(
            by_plug_in=bool(new.plug_in), with_grade=bool(old.grader or new.grader)
        )
        notes = task.notes + self._consent_notes + session.notes
        if len(test.cases) < len(self._split.sealed) and status != "interrupted":
            notes.append(
                f"The budget covered {len(test.cases)} of {len(self._split.sealed)} sealed cases."
            )
        if (
            after
            and guess is not None
            and 0 < guess < 1
            and after.accuracy < guess + _NEGLIGIBLE_LEAD
        ):
            notes.append(
                f"With no model, copying the best demo's answer is right on {guess:.0%}. "
                "This student adds little to that."
            )
        if after and after.model_labelled:
            notes.append(f"{after.model_labelled} of the sealed cases are model-labelled.")
        shipment = task.consent.shipment(winner)
        return OptimizeReport(
            prompt_name=task.spec.name,
            status=status,
            verdict=verdict,
            summary=summary,
            measure=measure,
            comparison=comparison,
            model_free_score=guess,
            notes=notes,
            optimizer=self.plan.optimizer,
            seed=self._config.seed,
            train_size=len(self._split.train),
            eval_size=len(test.cases),
            evalset_ids=sorted(case.example_id for case in test.cases),
            baseline_dspy_score=before and average(result.dspy_score for result in test.before),
            optimized_dspy_score=after and average(result.dspy_score for result in test.after),
            changes=describe_changes(task.spec, winner),
            extracted_instruction=winner.instructions.prompt,
            json_schema=winner.to_json_schema(),
            demo_ids=shipment.case_ids,
            shipment=shipment,
            race=session.standings(),
            dropped_proposals=session.dropped_proposals,
            usage=session.models.usage(),
            serialized_artifact=str(task.results / DSPY_STATE),
            optimized_prompt_file=str(task.optimized_file),
            baseline_evaluation=before,
            teacher_evaluation=after,
        )

    def _apply(self, winner: PromptSpec, report: OptimizeReport) -> None:
        path = winner.source_path or Path()
        reason = obstacle(report)
        if not reason and (not path.is_file() or read_text(path) != winner.source_text):
            reason = f"{path} was edited during the run"
        if not reason:
            report.backup_file = str(save_spec(winner, path, backup=True))
            report.applied = True
            if winner.tests or suites_of(path):
                report.notes.append("The prompt's tests were not part of this. Run them again.")
            return
        report.notes.append(f"Not applied: {reason}.")


def _crown(session: Session, winner: PromptSpec) -> None:
    for candidate in session.candidates:
        candidate.state = (
            "winner" if candidate.spec.fingerprint == winner.fingerprint else "dropped"
        )
    session.show()
