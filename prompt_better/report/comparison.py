"""Two stored runs, set side by side on the cases that they share."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from prompt_better.errors import InputError
from prompt_better.evaluate.record import EvaluationResult
from prompt_better.report.build import run_of_sides
from prompt_better.report.pairing import key_of
from prompt_better.report.run import Row, Run, Side
from prompt_better.spec.values import to_json


def compare_runs(before: Run, after: Run) -> Run:
    """A run with several sides stands for its last, so an `optimize` stands for its winner."""
    old, new = before.sides[-1], after.sides[-1]
    fields = [name for name in new.evaluation.fields if name in old.evaluation.fields]
    pairs = _pairs(before, after, fields) if fields else []
    if not pairs:
        raise InputError(
            f"The runs {before.summary.id} and {after.summary.id} have no case in common: "
            "none with the same inputs and the same label."
        )
    rows = [_copy(after.rows[place]) for _, place in pairs]
    sides = [
        _part(label, side, places, fields, rows)
        for label, side, places in zip(
            ("Before", "After"), (old, new), zip(*pairs, strict=True), strict=True
        )
    ]
    with_grades = bool(old.grader) and old.grader == new.grader and new.has_free_text
    guess = after.guess if len(rows) == len(after.rows) else None
    notes = _notes(before, after, len(rows), fields)
    run = run_of_sides(sides, rows, guess, notes, with_grades=with_grades)
    run.changes = [f"Before is {_name(before)}, and After is {_name(after)}.", *_changes(old, new)]
    return run


def _pairs(before: Run, after: Run, fields: Sequence[str]) -> list[tuple[int, int]]:
    """By inputs and label, since an id may be only a row's number."""
    old, new = ({name for row in run.rows for name in row.inputs} for run in (before, after))
    names = sorted(old & new or old | new)

    def identities(run: Run) -> Iterator[tuple[str, str]]:
        for row, result in zip(run.rows, run.sides[-1].evaluation.evaluations, strict=True):
            yield key_of(row, names), to_json([result.reference_output.get(f) for f in fields])

    waiting: dict[tuple[str, str], deque[int]] = defaultdict(deque)
    for place, identity in enumerate(identities(before)):
        waiting[identity].append(place)
    return [
        (waiting[identity].popleft(), place)
        for place, identity in enumerate(identities(after))
        if waiting.get(identity)
    ]


def _copy(row: Row) -> Row:
    return replace(row, statuses=())


def _part(
    label: str, side: Side, places: Sequence[int], fields: Sequence[str], rows: Sequence[Row]
) -> Side:
    results = [_narrowed(side.evaluation.evaluations[place], fields) for place in places]
    evaluation = side.evaluation.over(results, fields)
    evaluation.model_labelled = sum(row.is_model_labelled for row in rows)
    changes = {"label": label, "evaluation": evaluation, "change": None, "verdict": None}
    return side.model_copy(update=changes)


def _narrowed(result: EvaluationResult, fields: Sequence[str]) -> EvaluationResult:
    if result.accuracy is None or len(result.field_scores) == len(fields):
        return result
    scores = {name: result.field_scores[name] for name in fields}
    accuracy = round(fmean(scores.values()), 4)
    return result.model_copy(update={"field_scores": scores, "accuracy": accuracy})


def _name(run: Run) -> str:
    return f"the {run.summary.kind} run {run.summary.id}"


def _notes(before: Run, after: Run, shared: int, fields: Sequence[str]) -> Iterator[str]:
    old, new = before.sides[-1], after.sides[-1]
    if (counts := (len(before.rows), len(after.rows))) != (shared, shared):
        yield (
            f"Of {counts[0]:,} cases before and {counts[1]:,} after, {shared:,} have the same "
            "inputs and label. Only those are compared."
        )
    if old.evaluation.fields.keys() != new.evaluation.fields.keys():
        yield f"The outputs differ, so only these are compared: {', '.join(fields)}."
    if old.plug_in != new.plug_in:
        yield "The runs had different evaluators, so fields right are compared."
    if old.grader != new.grader:
        yield "The runs did not have the same teacher, so no grade counts."


def _changes(old: Side, new: Side) -> Iterator[str]:
    is_same = old.evaluation.fingerprint == new.evaluation.fingerprint
    yield "The prompt is the same." if is_same else "The prompt has changed."
    was, now = ((side.evaluation.model, side.weights) for side in (old, new))
    if was[0] != now[0]:
        yield f"The model has changed from {was[0]} to {now[0]}."
    elif was[1] and now[1] and was[1] != now[1]:
        yield f"The model's weights have changed from {was[1]} to {now[1]}."
