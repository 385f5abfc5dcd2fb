"""Intervals and tests that stay honest on a few dozen cases."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

ALPHA = 0.05
# Six wins and no loss is the least that chance gives less often than once in twenty.
MIN_CASES_FOR_PROOF = 6
Z = NormalDist().inv_cdf(0.975)
_EXACT_UP_TO = 300
_GRID = 200


def share_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval. For partial credit it errs on the wide side."""
    if not count:
        return 0.0, 1.0
    share = min(max(share, 0), 1)
    centre = share + Z**2 / (2 * count)
    spread = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    scale = 1 + Z**2 / count
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


def difference_interval(differences: Sequence[float], heaviest: float = 1) -> tuple[float, float]:
    """A 95% interval for a paired mean, with half a win, half a loss and a tie added as a prior.

    Those are as large as the heaviest case could be, since a rare label's few cases may all tie.
    """
    limit = max([1.0, heaviest, *map(abs, differences)])
    count = len(differences) + 2
    mean = sum(differences) / count
    variance = (sum(d * d for d in differences) + limit**2) / count - mean**2
    spread = Z * math.sqrt(variance / count)
    return max(-limit, mean - spread), min(limit, mean + spread)


def sign_flip_p(differences: Sequence[float]) -> float:
    """The two-sided chance of so large a sum if each difference's sign were a coin toss."""
    moved = [d for d in differences if d]
    if not moved:
        return 1.0
    if len(moved) > _EXACT_UP_TO:
        return 2 * NormalDist().cdf(-abs(sum(moved)) / math.sqrt(sum(d * d for d in moved)))
    import numpy as np  # Slow to import, and not needed to run tests.

    largest = max(map(abs, moved))
    steps = [round(d / largest * _GRID) for d in moved]
    chances = np.zeros(sum(map(abs, steps)) + 1)  # Of each total of the positive ones.
    chances[0] = 1
    for step in steps:
        chances = (chances + np.roll(chances, abs(step))) / 2
    gained = sum(step for step in steps if step > 0)
    return min(1.0, 2 * float(min(chances[gained:].sum(), chances[: gained + 1].sum())))


def count_to_decide(differences: Sequence[float], alpha: float) -> int:
    """How many pairs in all would prove a gain of this size four times in five."""
    normal = NormalDist()
    needed = (normal.inv_cdf(1 - alpha / 2) + normal.inv_cdf(0.8)) ** 2
    return math.ceil(needed * fmean(d * d for d in differences) / fmean(differences) ** 2)
