"""Two sets of scores on the same cases, and whether they differ by more than chance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from pydantic import BaseModel

from prompt_better.evaluate.record import Score
from prompt_better.evaluate.stats import difference_interval, sign_flip_p

ALPHA = 0.05
# Six wins and no loss is the least that chance gives less often than once in twenty.
MIN_CASES_FOR_PROOF = 6
_DIGITS = 9


class Comparison(BaseModel):
    """One prompt or model against another on the same cases. Duplicates count as one."""

    wins: int
    losses: int
    ties: int
    before: Score
    after: Score
    difference: Score
    interval: tuple[Score, Score]
    p_value: float

    @property
    def count(self) -> int:
        return self.wins + self.losses + self.ties

    def is_proven(self, alpha: float = ALPHA) -> bool:
        """Whether the difference, up or down, is more than chance explains."""
        return self.p_value < alpha and not self.interval[0] <= 0 <= self.interval[1]


def compare_scores(scores: Iterable[tuple[str, float | None, float | None]]) -> Comparison | None:
    """Takes each case's key and its two scores. A case that lacks one is left out."""
    groups: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for key, before, after in scores:
        if before is not None and after is not None:
            groups[key].append((before, after))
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


def measure_name(*, by_plug_in: bool, with_grade: bool) -> str:
    own = "the evaluator's score" if by_plug_in else "fields right"
    return f"{own}, averaged with the teacher's grade" if with_grade else own
