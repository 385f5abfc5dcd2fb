"""What the cases alone would answer, with no model: the bar that a student has to clear."""

from __future__ import annotations

import random
from collections.abc import Sequence
from statistics import fmean

from prompt_better.cases import Case
from prompt_better.evaluate.compare import rightness
from prompt_better.render import Renderer
from prompt_better.spec import Demos, PromptSpec

MAX_POOL = 1000
# A vote this strong decides the demos' kind of answer, and nearness only their order.
DECISIVE_VOTE = 100


def guess_scores(spec: PromptSpec, known: Sequence[Case], cases: Sequence[Case]) -> list[float]:
    """For each case, how right it is to copy the answer of the best of the other known cases."""
    pool = [case.as_demo() for case in known[:MAX_POOL]]
    renderer = Renderer(spec.replace(demos=Demos.of([], pool, 1, DECISIVE_VOTE)))
    scores = []
    for case in cases:
        copied = next((demo.output for demo in renderer.demos_for(case.key)), {})
        fields = rightness(spec.scored_outputs, case.reference_output, copied, case.key)
        scores.append(fmean(fields.values()))
    return scores


def spread(cases: Sequence[Case], most: int) -> Sequence[Case]:
    """A fair sample that is the same each time, since a file may be sorted by label."""
    return cases if len(cases) <= most else random.Random(0).sample(cases, most)
