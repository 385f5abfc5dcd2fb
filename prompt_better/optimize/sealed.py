"""The one meeting of the winner and the original on cases that the search never saw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean

from prompt_better.cases import Case
from prompt_better.evaluate import EvaluationResult, Scorer
from prompt_better.evaluate.stats import difference_interval, sign_flip_p
from prompt_better.models import BudgetSpent
from prompt_better.optimize.record import Comparison, Verdict
from prompt_better.progress import Progress
from prompt_better.render import Renderer
from prompt_better.spec import PromptSpec

ALPHA = 0.05
# Six wins and no loss is the least that chance gives less often than once in twenty.
MIN_CASES_FOR_PROOF = 6
_DIGITS = 9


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
    groups: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for case, old, new in zip(test.cases, test.before, test.after, strict=True):
        before, after = scorer.merit(old), scorer.merit(new)
        if before is not None and after is not None:
            groups[case.key].append((before, after))
    pairs = [(fmean(b for b, _ in group), fmean(a for _, a in group)) for group in groups.values()]
    if not pairs:
        return None
    differences = [round(after - before, _DIGITS) for before, after in pairs]
    return Comparison(
        wins=sum(difference > 0 for difference in differences),
        losses=sum(difference < 0 for difference in differences),
        ties=differences.count(0),
        before=fmean(before for before, _ in pairs),
        after=fmean(after for _, after in pairs),
        difference=round(fmean(differences), _DIGITS - 2),
        interval=difference_interval(differences),
        p_value=sign_flip_p(differences),
    )


def judge(comparison: Comparison | None) -> tuple[Verdict, str]:
    """The verdict, and the same in a sentence."""
    if comparison is None:
        return "not proven", "The sealed test did not run, so nothing is proven."
    count = comparison.wins + comparison.losses + comparison.ties
    tally = f"better on {comparison.wins} of {count} sealed cases and worse on {comparison.losses}"
    too_few = f" With fewer than {MIN_CASES_FOR_PROOF}, nothing is proven either way."
    caveat = too_few if count < MIN_CASES_FOR_PROOF else ""
    if comparison.difference <= 0:
        return "no better", f"The search's best prompt was {tally}. Keep the original.{caveat}"
    if comparison.p_value < ALPHA and comparison.interval[0] > 0:
        return "improved", f"The new prompt was {tally}, which is more than chance explains."
    caveat = caveat or " That could be chance; more cases would tell."
    return "not proven", f"The new prompt was {tally}.{caveat}"
