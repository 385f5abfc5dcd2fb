"""A run of tests, read test by test."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from prompt_better.evaluate.record import Evaluation, EvaluationResult

Status = Literal["passed", "failed", "flaky", "error", "skipped"]


@dataclass(frozen=True)
class TestVerdict:
    __test__ = False

    name: str
    draws: list[EvaluationResult]

    @property
    def passes(self) -> int:
        return sum(draw.accuracy == 1 for draw in self.draws)

    @property
    def status(self) -> Status:
        """`error` means that it could not be asked or graded, which says nothing of the prompt."""
        scores = {draw.accuracy for draw in self.draws}
        if 0 in scores:
            return "flaky" if 1 in scores else "failed"
        return "error" if None in scores else "passed" if scores else "skipped"

    @property
    def is_ok(self) -> bool:
        return self.status in ("passed", "skipped")

    @property
    def telling(self) -> EvaluationResult | None:
        """The draw that explains the status."""
        order: dict[float | None, int] = {0: 0, None: 1, 1: 2}
        return min(self.draws, key=lambda draw: order[draw.accuracy], default=None)

    @property
    def seconds(self) -> float:
        return sum(draw.seconds for draw in self.draws)


def verdicts(report: Evaluation) -> list[TestVerdict]:
    draws: dict[str, list[EvaluationResult]] = defaultdict(list)
    for result in report.evaluations:
        draws[result.example_id].append(result)
    return [TestVerdict(name, draws.get(name, [])) for name in (*draws, *report.skipped)]
