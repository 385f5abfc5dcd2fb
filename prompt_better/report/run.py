"""A run as it is stored and drawn: one or more sides on the same cases."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from prompt_better.cases.consent import Shipment
from prompt_better.evaluate.paired import Comparison
from prompt_better.evaluate.record import Evaluation, EvaluationResult, Score, Turn, average
from prompt_better.progress import Standing
from prompt_better.spec import Demos

Kind = Literal["evaluate", "optimize", "compare"]
Tone = Literal["good", "warn", "bad", "plain"]
_Alone = Literal["right", "wrong", "unusable", "not scored"]
Status = _Alone | Literal["fixed", "better", "broken", "worse", "still wrong", "still right"]
"""The first side's stands alone, and the others' are against it."""
GAINS, LOSSES = ("fixed", "better"), ("broken", "worse")
_TONES: dict[str, Tone] = {
    "improved": "good",
    "no regression": "good",
    "not proven": "warn",
    "possibly worse": "warn",
    "incomplete": "warn",
    "no better": "bad",
    "regressed": "bad",
}


def tone_of(verdict: str | None) -> Tone:
    return _TONES.get(verdict or "", "plain")


class RunSummary(BaseModel):
    """A line of the history."""

    format_version: Literal[1] = 1
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    kind: Kind
    prompt_name: str
    models: list[str]
    count: int
    score: Score | None
    """The last side's share of fields right."""
    verdict: str | None
    headline: str

    @property
    def id(self) -> str:
        """Sorts by time."""
        return f"{self.created:%Y%m%d-%H%M%S-%f}"[:-3]

    @property
    def tone(self) -> Tone:
        return tone_of(self.verdict)


class Side(BaseModel):
    """One prompt on one model."""

    label: str
    evaluation: Evaluation
    outline: list[str]
    """All that shapes the request but the demos, as lines for a diff."""
    demos: Demos
    shipment: Shipment | None = None
    request: str
    """The request's body as JSON, with no messages."""
    plug_in: str | None
    grader: str | None
    has_free_text: bool
    change: Comparison | None = None
    """Against the first side."""
    verdict: str | None = None

    @property
    def is_scored(self) -> bool:
        return self.evaluation.count > self.evaluation.unasked

    @property
    def weights(self) -> str | None:
        usage = self.evaluation.usage.get("student")
        return usage.weights if usage else None

    @property
    def prompt_tokens(self) -> float:
        return average(result.prompt_tokens or None for result in self.evaluation.evaluations)

    @property
    def seconds(self) -> float:
        results = self.evaluation.evaluations
        return average(result.seconds for result in results if result.accuracy is not None)


@dataclass(slots=True)
class Row:
    """A case. Its results are those at the same place in each side's evaluation."""

    inputs: dict[str, Any]
    history: tuple[Turn, ...] = ()
    is_model_labelled: bool = False
    statuses: tuple[Status, ...] = ()
    doubt: str | None = None
    """Why its label deserves a second look."""
    has_consent: bool = False
    """Whether it may ship, and so be quoted in a summary."""


class Guess(BaseModel):
    """The share of fields right with no model, on `count` of the cases."""

    score: Score
    count: int


class Run(BaseModel):
    summary: RunSummary
    sides: list[Side] = Field(min_length=1)
    rows: list[Row] = []
    measure: str = "fields right"
    """What the sides' changes compare."""
    guess: Guess | None = None
    notes: list[str] = []
    duplicates: list[str] = []
    """Notes that name cases."""
    changes: list[str] = []
    race: list[Standing] = []

    def results_with(self, side: int, statuses: Container[str]) -> list[EvaluationResult]:
        pairs = zip(self.rows, self.sides[side].evaluation.evaluations, strict=True)
        return [result for row, result in pairs if row.statuses[side] in statuses]
