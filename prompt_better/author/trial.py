"""Running a candidate's tests, where an outage is no verdict on it."""

from __future__ import annotations

from collections.abc import Sequence

from prompt_better.errors import ModelError
from prompt_better.evaluate import Evaluation, EvaluationResult
from prompt_better.evaluate.testing import Tester
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec
from prompt_better.spec.checks import PromptTest


def run_tests(
    tester: Tester, spec: PromptSpec, tests: Sequence[PromptTest], config: OptimizationConfig
) -> Evaluation:
    report = tester.run(spec, tests, config)
    insist_on_answers(report.evaluations)
    return report


def insist_on_answers(results: Sequence[EvaluationResult]) -> None:
    for result in results:
        if result.outcome == "error":
            raise ModelError(
                f'The student could not be asked "{result.example_id}": {result.problem}. '
                "Nothing was written."
            )
        if result.ungraded:
            reasons = [check.detail for check in result.checks if check.passed is None]
            reason = reasons[0] if reasons else result.teacher_rationale
            raise ModelError(f'"{result.example_id}" was {reason}. Nothing was written.')


def passes(report: Evaluation) -> int:
    return sum(result.accuracy == 1 for result in report.evaluations)
