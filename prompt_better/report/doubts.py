"""Labels that deserve a second look."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from prompt_better.cases import Case
from prompt_better.evaluate.record import Evaluation
from prompt_better.optimize.guess import MAX_POOL, spread
from prompt_better.spec.values import to_json, to_text

NEIGHBOURS = 3
MAX_SUSPECTS = 300
# How right the model has to be about both values, elsewhere, before its dissent counts.
RELIABLE = 0.8


def doubtful_labels(
    cases: Sequence[Case], known: Sequence[Case], evaluation: Evaluation
) -> dict[int, str]:
    """The places of doubtful cases, each with the reason."""
    return dict(_outvoted(cases, known, evaluation)) | dict(_contradicted(cases, evaluation))


def _contradicted(cases: Sequence[Case], evaluation: Evaluation) -> Iterator[tuple[int, str]]:
    first: dict[str, int] = {}
    repeats: dict[int, list[int]] = defaultdict(list)
    for index, case in enumerate(cases):
        if (earlier := first.setdefault(case.key, index)) != index:
            repeats[earlier].append(index)
    for earlier, later in repeats.items():
        labels = {
            index: to_json([cases[index].reference_output[name] for name in evaluation.fields])
            for index in (earlier, *later)
        }
        if (odd := next((i for i in later if labels[i] != labels[earlier]), None)) is not None:
            for index, label in labels.items():
                other = cases[odd if label == labels[earlier] else earlier]
                yield index, f"{other.example_id} has the same input and another label."


def _outvoted(
    cases: Sequence[Case], known: Sequence[Case], evaluation: Evaluation
) -> Iterator[tuple[int, str]]:
    suspects = list(islice(_suspects(evaluation), MAX_SUSPECTS))
    if not suspects:
        return
    from prompt_better.render.nearest import NearestIndex

    pool = spread(known, MAX_POOL)
    nearness = NearestIndex([case.key for case in pool], [])
    for index, name, given in suspects:
        near = [pool[at] for at in nearness.nearest(cases[index].key, NEIGHBOURS, 0)]
        if [to_text(case.reference_output[name]) for case in near] == [given] * NEIGHBOURS:
            ids = ", ".join(case.example_id for case in near)
            yield index, f"The model and the most alike cases ({ids}) all have {name}: {given}."


def _suspects(evaluation: Evaluation) -> Iterator[tuple[int, str, str]]:
    """Mistakes between two values that the model otherwise tells apart."""
    for name, table in evaluation.confusion.items():
        times_given: dict[str, int] = defaultdict(int)
        for row in table.values():
            for given, count in row.items():
                times_given[given] += count
        reliable = {
            value
            for value, row in table.items()
            if row.get(value, 0) >= RELIABLE * max(sum(row.values()), times_given[value])
        }
        for index, result in enumerate(evaluation.evaluations if reliable else ()):
            if result.candidate_output and result.field_scores[name] < 1:
                given = to_text(result.candidate_output[name])
                if {given, to_text(result.reference_output[name])} <= reliable:
                    yield index, name, given
