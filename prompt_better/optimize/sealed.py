"""The one meeting of the winner and the original on cases that the search never saw."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from prompt_better.cases import Case
from prompt_better.evaluate import EvaluationResult, Scorer
from prompt_better.evaluate.paired import MIN_CASES_FOR_PROOF, Comparison, compare_scores
from prompt_better.models import BudgetSpent
from prompt_better.optimize.record import Verdict
from prompt_better.progress import Progress
from prompt_better.render import Renderer
from prompt_better.spec import PromptSpec


@dataclass
class SealedTest:
    cases: list[Case] = field(default_factory=list)
    before: list[EvaluationResult] = field(default_factory=list)
    after: list[EvaluationResult] = field(default_factory=list)


def run_sealed_test(
    scorer: Scorer, winner: PromptSpec, cases: Sequence[Case], progress: Progress
) -> SealedTest:
    test, renderers = SealedTest(), (Renderer(scorer.task), Renderer(winner))
    on_case = progress.counter("Sealed test", 2 * len(cases))
    # When the end cannot be foreseen, small steps leave whole pairs.
    step = scorer.models.threads if scorer.models.budget.is_metered else max(1, len(cases))
    with suppress(BudgetSpent):
        for start in range(0, len(cases), step):
            block = cases[start : start + step]
            before, after = scorer.run_each([(renderer, block) for renderer in renderers], on_case)
            test.cases += block
            test.before += before
            test.after += [result.model_copy(update={"mode": "optimized_dspy"}) for result in after]
    return test


def compare(test: SealedTest, scorer: Scorer) -> Comparison | None:
    keys = (case.key for case in test.cases)
    merits = map(scorer.merit, test.before), map(scorer.merit, test.after)
    return compare_scores(zip(keys, *merits, strict=True))


def judge(comparison: Comparison | None) -> tuple[Verdict, str]:
    """The verdict, and the same in a sentence."""
    if comparison is None:
        return "not proven", "The sealed test did not run, so nothing is proven."
    count = comparison.count
    tally = f"better on {comparison.wins} of {count} sealed cases and worse on {comparison.losses}"
    too_few = f" With fewer than {MIN_CASES_FOR_PROOF}, nothing is proven either way."
    caveat = too_few if count < MIN_CASES_FOR_PROOF else ""
    if comparison.difference <= 0:
        return "no better", f"The search's best prompt was {tally}. Keep the original.{caveat}"
    if comparison.is_proven():
        return "improved", f"The new prompt was {tally}, which is more than chance explains."
    caveat = caveat or " That could be chance; more cases would tell."
    return "not proven", f"The new prompt was {tally}.{caveat}"
