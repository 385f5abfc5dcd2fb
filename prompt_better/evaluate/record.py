"""The record of one prompt on some cases, from which every report is drawn."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, Field, PlainSerializer, SkipValidation

from prompt_better.cases import Case
from prompt_better.evaluate.stats import share_interval
from prompt_better.models import Usage
from prompt_better.runtime import Outcome
from prompt_better.spec import PromptSpec
from prompt_better.spec.values import to_text

Score = Annotated[float, PlainSerializer(lambda value: round(value, 4), return_type=float)]
UNUSABLE = "(unusable)"
Turn = tuple[str, str]
"""A message's role and content."""


class CheckResult(BaseModel):
    """One assertion of a test."""

    kind: str
    passed: bool | None
    """None if it could not be decided."""
    detail: str = ""
    expected: str | None = None
    score: float | None = None
    prompt_suggestion: str | None = None
    test_suggestion: str | None = None


def _only_for_tests(**keys: Any) -> Any:
    return Field(exclude_if=lambda value: not value, **keys)


class EvaluationResult(BaseModel):
    """One case. An unusable reply scores 0; a case that could not be asked has no scores."""

    example_id: str
    prompt_name: str
    mode: Literal["manual_json_schema", "optimized_dspy"] = "manual_json_schema"
    outcome: Outcome = "answered"
    problem: str | None = None
    reference_output: dict[str, Any] = {}
    candidate_output: dict[str, Any] | None = None
    reply_text: str | None = None
    """Kept only when it could not be read."""
    accuracy: Score | None = None
    """The share of fields that are right."""
    field_scores: dict[str, Score] = {}
    structural_score: Score | None = None
    similarity_score: Score | None = None
    aggregate_score: Score | None = None
    dspy_score: Score | None = None
    teacher_score: Score | None = None
    teacher_rationale: str | None = None
    ungraded: bool = False
    """The teacher was asked, and gave no usable grade."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: Score = 0.0
    inputs: dict[str, Any] = _only_for_tests(default_factory=dict)
    checks: list[CheckResult] = _only_for_tests(default_factory=list)
    sent: SkipValidation[tuple[Turn, ...]] = Field((), exclude=True, repr=False)
    """The request's messages. Results share the turns that they have in common."""

    def model_post_init(self, context: Any) -> None:
        # Pydantic's own note of the fields that were given is a third of a result's memory.
        object.__setattr__(self, "__pydantic_fields_set__", _RESULT_FIELDS)

    def merit(self, *, by_plug_in: bool, with_grade: bool = True) -> float | None:
        """What the search raises and a verdict compares. A prompt too long to ask earns 0."""
        if self.outcome == "error" or (with_grade and self.ungraded):
            return None
        own = (self.dspy_score if by_plug_in else self.accuracy) or 0.0
        grade = self.teacher_score if with_grade else None
        return own if grade is None else (own + grade) / 2


_RESULT_FIELDS = set(EvaluationResult.model_fields)


class Share(BaseModel):
    score: Score
    interval: tuple[Score, Score]

    @classmethod
    def of(cls, scores: Sequence[float]) -> Share:
        return cls(score=average(scores), interval=share_interval(scores))


class Evaluation(BaseModel):
    """`baseline-report.json`, and each side of the sealed test."""

    format_version: Literal[1] = 1
    prompt_name: str
    fingerprint: str
    model: str
    count: int
    accuracy: Score
    accuracy_interval: tuple[Score, Score]
    outcomes: dict[Outcome, int]
    ungraded: int
    average_structural_score: Score
    average_similarity_score: Score
    average_aggregate_score: Score
    average_teacher_score: Score
    fields: dict[str, Share]
    confusion: dict[str, dict[str, dict[str, int]]]
    """For each enum or boolean output: expected value, given value, count."""
    model_labelled: int
    notes: list[str] = []
    skipped: list[str] = _only_for_tests(default_factory=list)
    usage: dict[str, Usage] = {}
    evaluations: list[EvaluationResult] = Field(
        validation_alias=AliasChoices("evaluations", "results")
    )

    @property
    def unasked(self) -> int:
        return self.outcomes.get("error", 0) + self.outcomes.get("overflow", 0)

    @property
    def is_complete(self) -> bool:
        return not (self.unasked or self.ungraded)

    def over(self, results: Sequence[EvaluationResult], fields: Sequence[str]) -> Evaluation:
        """The same figures for some of its cases and fields."""
        choices = [name for name in self.confusion if name in fields]
        return self.model_copy(update=_figures(results, fields, choices))


@dataclass(frozen=True)
class Measurement:
    """An evaluation, with the prompt that it is of and who scored it."""

    spec: PromptSpec
    evaluation: Evaluation
    plug_in: str | None
    grader: str | None


def average(scores: Iterable[float | None]) -> float:
    known = [score for score in scores if score is not None]
    return fmean(known) if known else 0.0


def summarize(
    spec: PromptSpec, model: str, cases: Sequence[Case], results: Sequence[EvaluationResult]
) -> Evaluation:
    """Tests have no labelled `cases`, and their accuracy is the share that passed."""
    labelled = spec.scored_outputs if cases else []
    choices = [field.name for field in labelled if field.is_choice and not field.is_array]
    return Evaluation(
        prompt_name=spec.name,
        fingerprint=spec.fingerprint,
        model=model,
        model_labelled=sum(case.labelled_by == "model" for case in cases),
        **_figures(results, [field.name for field in labelled], choices),
    )


def _figures(
    results: Sequence[EvaluationResult], fields: Sequence[str], choices: Sequence[str]
) -> dict[str, Any]:
    scored = [result for result in results if result.accuracy is not None]
    overall = Share.of([result.accuracy or 0.0 for result in scored])
    return {
        "count": len(results),
        "accuracy": overall.score,
        "accuracy_interval": overall.interval,
        "outcomes": dict(Counter(result.outcome for result in results)),
        "ungraded": sum(result.ungraded for result in results),
        "average_structural_score": average(result.structural_score for result in results),
        "average_similarity_score": average(result.similarity_score for result in results),
        "average_aggregate_score": average(result.aggregate_score for result in results),
        "average_teacher_score": average(result.teacher_score for result in results),
        "fields": {name: Share.of([r.field_scores[name] for r in scored]) for name in fields},
        "confusion": {name: _confusion(name, scored) for name in choices},
        "evaluations": list(results),
    }


def _confusion(name: str, results: Sequence[EvaluationResult]) -> dict[str, dict[str, int]]:
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        output = result.candidate_output
        given = UNUSABLE if output is None else to_text(output[name])
        table[to_text(result.reference_output[name])][given] += 1
    return {expected: dict(row.most_common()) for expected, row in sorted(table.items())}
