import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompt_better.scoring.stats import difference_interval, share_interval, sign_flip_p


def test_known_values():
    assert sign_flip_p([1] * 6 + [0] * 20) == 2 / 64
    assert sign_flip_p([1] * 8 + [-1] * 2) == 112 / 1024
    assert share_interval(1, 10) == pytest.approx((0.7225, 1), abs=1e-4)


@given(st.lists(st.sampled_from([-1, -0.5, -0.25, 0, 0.25, 0.5, 1]), max_size=9))
def test_the_sign_flip_test_agrees_with_trying_every_flip(differences):
    flips = list(itertools.product(*((d, -d) for d in differences)))
    as_extreme = sum(abs(sum(flip)) >= abs(sum(differences)) for flip in flips)
    assert sign_flip_p(differences) == pytest.approx(as_extreme / len(flips))


@pytest.mark.parametrize("count", [10, 30, 400])
def test_the_paired_interval_covers_the_truth(count):
    chance = random.Random(count)
    samples = (chance.choices([1, 0, -1], [0.3, 0.6, 0.1], k=count) for _ in range(1000))
    assert sum(low <= 0.2 <= high for low, high in map(difference_interval, samples)) >= 930


def test_a_rare_labels_few_ties_leave_a_gain_open():
    common = [0.52] * 30 + [0] * 78
    assert difference_interval(common + [0] * 4)[0] > 0
    assert difference_interval(common + [0] * 4, heaviest=14)[0] < 0
