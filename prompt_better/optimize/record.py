"""What `optimize` plans and what it reports."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, field_serializer

from prompt_better.cases.consent import Shipment
from prompt_better.evaluate import Evaluation
from prompt_better.evaluate.paired import Comparison
from prompt_better.evaluate.record import Score
from prompt_better.models import Usage
from prompt_better.progress import Standing

Verdict = Literal["improved", "not proven", "no better"]
Status = Literal["finished", "budget spent", "interrupted"]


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


class OptimizeReport(BaseModel):
    """`optimize-report.json`."""

    format_version: Literal[1] = 1
    prompt_name: str
    status: Status
    verdict: Verdict
    summary: str
    measure: str
    """What `comparison` compares."""
    comparison: Comparison | None
    model_free_score: Score | None
    """The share of fields right on the sealed cases when the best demo's answer is copied."""
    applied: bool = False
    backup_file: str | None = None
    notes: list[str]
    optimizer: str
    seed: int
    train_size: int
    eval_size: int
    evalset_ids: list[str]
    baseline_dspy_score: Score | None
    optimized_dspy_score: Score | None
    changes: list[str]
    extracted_instruction: str
    json_schema: dict[str, Any]
    demo_ids: list[str]
    """The cases that ship inside the optimized prompt."""
    shipment: Shipment = Shipment()
    race: list[Standing]
    dropped_proposals: dict[str, int]
    usage: dict[str, Usage]
    serialized_artifact: str
    optimized_prompt_file: str
    baseline_evaluation: Evaluation | None
    teacher_evaluation: Evaluation | None
    """The optimized prompt on the sealed cases."""

    @field_serializer("teacher_evaluation", mode="wrap")
    def _with_results_key(self, value: Evaluation | None, dump: Any) -> Any:
        document = dump(value)
        if document:
            document["results"] = document.pop("evaluations")
        return document

    @property
    def is_complete(self) -> bool:
        sides = (self.baseline_evaluation, self.teacher_evaluation)
        return all(side.is_complete for side in sides if side)
