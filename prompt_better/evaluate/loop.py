"""The one evaluation loop: ask, read, score, grade."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any, TypeVar

from prompt_better.cases import Case
from prompt_better.errors import InputError, ModelError, PromptBetterError
from prompt_better.evaluate.compare import rightness
from prompt_better.evaluate.evaluator import BaseEvaluator, DefaultEvaluator, Output
from prompt_better.evaluate.judge import Judge
from prompt_better.evaluate.record import Evaluation, EvaluationResult, Measurement, Turn
from prompt_better.models import Models
from prompt_better.models.client import FAILURES_BEFORE_GIVING_UP
from prompt_better.models.concurrency import map_groups
from prompt_better.render import Renderer
from prompt_better.runtime.answer import Answer, read_answer
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec

Asked = TypeVar("Asked")


def run_cases(
    batches: Sequence[tuple[Callable[[Case], Asked], Sequence[Case]]],
    score: Callable[[Case, Asked], EvaluationResult],
    threads: int,
    on_case: Callable[[], None] | None = None,
) -> list[list[EvaluationResult]]:
    """Exactly one result for each case of each batch, in order."""

    def run_one(pair: tuple[Callable[[Case], Asked], Case]) -> EvaluationResult:
        answer, case = pair
        result = score(case, answer(case))
        if on_case:
            on_case()
        return result

    return map_groups(run_one, [[(answer, c) for c in cases] for answer, cases in batches], threads)


def result_of(spec: PromptSpec, case: Case, answer: Answer, **scores: Any) -> EvaluationResult:
    return EvaluationResult(
        example_id=case.example_id,
        prompt_name=spec.name,
        outcome=answer.outcome,
        problem=answer.problem,
        reference_output=case.reference_output,
        candidate_output=answer.output,
        reply_text=answer.reply.text if answer.outcome == "invalid" else None,
        prompt_tokens=answer.reply.prompt_tokens,
        completion_tokens=answer.reply.completion_tokens,
        seconds=answer.reply.seconds,
        **scores,
    )


class Scorer:
    """Measures any variant of `task` on cases, always by `task`'s fields and weights."""

    def __init__(
        self,
        task: PromptSpec,
        specs: Mapping[str, PromptSpec],
        config: OptimizationConfig,
        models: Models,
        evaluator: BaseEvaluator,
        is_graded: Callable[[Case], bool],
    ) -> None:
        self.task, self.models, self.is_graded = task, models, is_graded
        self._specs, self._config, self._evaluator = specs, config, evaluator
        self.is_plug_in = type(evaluator) not in (BaseEvaluator, DefaultEvaluator)
        self._grades_given = self._grades_missed = 0
        if models.teacher:
            evaluator.judge = Judge(models.teacher, config, task)

    def run(
        self, renderer: Renderer, cases: Sequence[Case], on_case: Callable[[], None] | None = None
    ) -> list[EvaluationResult]:
        return self.run_each([(renderer, cases)], on_case)[0]

    def run_each(
        self,
        batches: Sequence[tuple[Renderer, Sequence[Case]]],
        on_case: Callable[[], None] | None = None,
    ) -> list[list[EvaluationResult]]:
        """A prompt's cases stay together for the prefix cache: in turn, or each on its devices."""
        student, threads = self.models.student, self.models.threads

        turns: dict[Turn, Turn] = {}

        def answer(renderer: Renderer, case: Case) -> tuple[Answer, tuple[Turn, ...]]:
            request = renderer.render(case.inputs, case.turns)
            reply = student.complete(request)
            sent = [(message["role"], message["content"]) for message in request.messages]
            shared = tuple(map(turns.setdefault, sent, sent))
            return read_answer(renderer.spec, reply, case.inputs, case.turns), shared

        def score(case: Case, asked: tuple[Answer, tuple[Turn, ...]]) -> EvaluationResult:
            return self.score(case, *asked)

        work = [(partial(answer, renderer), cases) for renderer, cases in batches]
        if student.devices > 1:
            return run_cases(work, score, threads, on_case)
        return [run_cases([batch], score, threads, on_case)[0] for batch in work]

    def score(self, case: Case, answer: Answer, sent: tuple[Turn, ...] = ()) -> EvaluationResult:
        scores: dict[str, Any] = {}
        if answer.output is not None:
            scores = self._scores(case, answer.output)
        elif answer.outcome in ("invalid", "refused"):
            kinds = ("structural_score", "similarity_score", "aggregate_score", "dspy_score")
            scores = dict.fromkeys(("accuracy", *kinds), 0.0)
            scores["field_scores"] = {field.name: 0.0 for field in self.task.scored_outputs}
        return result_of(self.task, case, answer, sent=sent, **scores)

    def merit(self, result: EvaluationResult) -> float | None:
        return result.merit(by_plug_in=self.is_plug_in)

    def measurement(self, spec: PromptSpec, evaluation: Evaluation) -> Measurement:
        teacher = self._config.teacher
        plug_in = type(self._evaluator).__name__ if self.is_plug_in else None
        is_graded = any(result.teacher_score is not None for result in evaluation.evaluations)
        grader = (teacher.model if teacher else plug_in) if is_graded else None
        return Measurement(spec, evaluation, plug_in, grader)

    def _scores(self, case: Case, answered: Output) -> dict[str, Any]:
        task, reference = self.task, case.reference_output
        output = {field.name: answered.get(field.name) for field in task.outputs}
        fields = rightness(task.scored_outputs, reference, output, case.key)
        structural = self._call("structural_score", case, output)
        similarity = self._call("similarity_score", case, reference, output)
        grade, rationale, is_missing = self._grade(case, output)
        if self.is_plug_in:
            base = self._call("dspy_score", case, reference, output)
        else:
            base = self._call("aggregate_score", case, structural, similarity, None)
        return {
            "accuracy": fmean(fields.values()),
            "field_scores": fields,
            "structural_score": structural,
            "similarity_score": similarity,
            "aggregate_score": self._call("aggregate_score", case, structural, similarity, grade),
            "dspy_score": base,
            "teacher_score": grade,
            "teacher_rationale": rationale,
            "ungraded": is_missing,
        }

    def _grade(self, case: Case, output: Output) -> tuple[float | None, str | None, bool]:
        if not self.is_graded(case):
            return None, None, False
        grade, reason = self._call("teacher_score", case, case, output, self._specs, self._config)
        is_missing = grade is None and str(reason).startswith("not graded")
        self._grades_given += grade is not None
        self._grades_missed += is_missing
        if not self._grades_given and self._grades_missed > FAILURES_BEFORE_GIVING_UP:
            raise ModelError(f"The teacher gives no grades ({reason}). Try --judge never.")
        return grade, reason, is_missing

    def _call(self, method: str, case: Case, *arguments: Any) -> Any:
        """An evaluator's method, where a plug-in's fault is named rather than scored."""
        try:
            value = getattr(self._evaluator, method)(self.task, *arguments)
            score, _ = value if method == "teacher_score" else (float(value), None)
            if score is not None and not math.isfinite(score):
                raise ValueError(f"{score} is not a score")
        except PromptBetterError:
            raise
        except Exception as error:
            if not self.is_plug_in:
                raise
            name = f"{type(self._evaluator).__name__}.{method}"
            raise InputError(f"{name} failed on case {case.example_id}: {error!r}") from error
        return value


def grading_rule(
    config: OptimizationConfig, spec: PromptSpec, evaluator: BaseEvaluator, *, sparing: bool
) -> Callable[[Case], bool]:
    """Which cases get a grade. With `sparing`, only those that comparison cannot decide."""
    has_own_grader = type(evaluator).teacher_score is not BaseEvaluator.teacher_score
    can_grade = config.teacher is not None or has_own_grader
    if config.judge == "always" and not can_grade:
        raise InputError("--judge always needs a teacher. Set one, or use --judge auto.")
    if config.judge == "never" or not can_grade:
        return lambda case: False
    if config.judge == "always" or not sparing:
        return lambda case: True
    has_free_text = any(field.has_free_text for field in spec.scored_outputs)
    return lambda case: has_free_text and bool(case.rubric)
