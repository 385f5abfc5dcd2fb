"""The best way to tag a text's words, by Viterbi's algorithm."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from prompt_better.spec.tables import Tagger

BEFORE, BEGIN, INSIDE, AFTER = STATES = range(4)


def best_spans(
    tagger: Tagger, begin: Sequence[int], inside: Sequence[int]
) -> tuple[list[tuple[int, int]], int]:
    """The first and last word of each span of the best path, and its lead over the next best."""
    into = [_steps([row[state] for row in tagger.moves]) for state in STATES]
    paths = [(0.0 if state == BEFORE else -inf, -inf, BEFORE) for state in STATES]
    trail = []
    for begins, continues in zip(begin, inside, strict=True):
        gains = 0, begins, continues, 0
        paths = [_arrive(paths, into[state], gains[state]) for state in STATES]
        trail.append(paths)
    best, second, state = _arrive(paths, _steps(tagger.ends), 0)
    spans, last = [], None
    for at in reversed(range(len(trail))):
        if last is None and state in (BEGIN, INSIDE):
            last = at
        if last is not None and state == BEGIN:
            spans.append((at, last))
            last = None
        state = trail[at][state][2]
    return spans[::-1], 0 if second == -inf else int(best - second)


def _steps(weights: Sequence[int | None]) -> list[tuple[int, int]]:
    return [(state, weight) for state, weight in enumerate(weights) if weight is not None]


def _arrive(
    paths: Sequence[tuple[float, float, int]], steps: Sequence[tuple[int, int]], gain: int
) -> tuple[float, float, int]:
    """The two best scores after one of the steps, and the state that the best comes from."""
    best, second, source = -inf, -inf, BEFORE
    for state, weight in steps:
        score = paths[state][0] + weight
        if score > best:
            best, second, source = score, max(best, paths[state][1] + weight), state
        elif score > second:
            second = score
    return best + gain, second + gain, source
