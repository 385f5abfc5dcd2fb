"""Each case's fate from the first side to the others, and what they add up to."""

from __future__ import annotations

from collections.abc import Sequence

from prompt_better.cases import input_key
from prompt_better.evaluate.paired import ALPHA, MIN_CASES_FOR_PROOF, compare_scores, measure_name
from prompt_better.evaluate.record import EvaluationResult
from prompt_better.figures import counted
from prompt_better.report.run import Row, Side, Status

_EQUAL = 1e-9
_GRAVITY = ("regressed", "incomplete", "possibly worse", "improved")


def key_of(row: Row, names: Sequence[str] | None = None) -> str:
    """Equal for duplicates, by all of their inputs or by those named."""
    inputs = row.inputs if names is None else {name: row.inputs.get(name) for name in names}
    return "\n".join([*(content for _, content in row.history), input_key(inputs)])


def status_of(result: EvaluationResult) -> Status:
    if result.accuracy is None:
        return "not scored"
    if result.outcome != "answered":
        return "unusable"
    return "right" if result.accuracy == 1 else "wrong"


def pair_up(sides: Sequence[Side], rows: Sequence[Row], *, with_grades: bool) -> str:
    """Fills in each row's statuses and each later side's change, and names the measure."""
    first = sides[0].evaluation.evaluations
    by_plug_in = bool(sides[0].plug_in) and len({side.plug_in for side in sides}) == 1
    columns = [[status_of(result) for result in first]]
    keys = [key_of(row) for row in rows] if sides[1:] else []
    for side in sides[1:]:
        results = side.evaluation.evaluations
        merits = [
            _merits(*pair, by_plug_in, with_grades) for pair in zip(first, results, strict=True)
        ]
        side.change = compare_scores((key, *pair) for key, pair in zip(keys, merits, strict=True))
        columns.append([_fate(*each) for each in zip(first, results, merits, strict=True)])
    for row, statuses in zip(rows, zip(*columns, strict=True), strict=True):
        row.statuses = statuses
    return measure_name(by_plug_in=by_plug_in, with_grade=with_grades)


def _merits(
    before: EvaluationResult, after: EvaluationResult, by_plug_in: bool, with_grades: bool
) -> tuple[float | None, float | None]:
    """A grade counts only if the other answer was put to the teacher too."""
    pair = (before, after)
    is_passed_over = any(
        each.outcome == "answered" and each.teacher_score is None and not each.ungraded
        for each in pair
    )
    old, new = (
        each.merit(by_plug_in=by_plug_in, with_grade=with_grades and not is_passed_over)
        for each in pair
    )
    return old, new


def _fate(
    before: EvaluationResult, after: EvaluationResult, merits: tuple[float | None, float | None]
) -> Status:
    old, new = merits
    if old is None or new is None:
        return "not scored"
    if new > old + _EQUAL:
        return "fixed" if after.accuracy == 1 != before.accuracy else "better"
    if new < old - _EQUAL:
        return "broken" if before.accuracy == 1 != after.accuracy else "worse"
    if after.accuracy is None:
        return "not scored"
    return "still right" if after.accuracy == 1 else "still wrong"


def judge_sides(sides: Sequence[Side], *, with_grades: bool) -> tuple[str, str]:
    """Gives each later side its verdict. Returns the one that matters most, and its sentence."""
    first, *others = sides
    alpha = ALPHA / len(others)  # Each side is another chance of a false alarm.
    for side in others:
        side.verdict = _verdict(first, side, alpha, with_grades)
    telling = most_telling(others)
    return telling.verdict or "", _sentence(first, telling, alpha)


def most_telling(sides: Sequence[Side]) -> Side:
    """The one with the gravest verdict and, among equals, the largest change."""

    def rank(side: Side) -> tuple[int, float]:
        place = _GRAVITY.index(side.verdict) if side.verdict in _GRAVITY else len(_GRAVITY)
        return place, -abs(side.change.difference if side.change else 0)

    return min(sides, key=rank)


def _verdict(first: Side, side: Side, alpha: float, with_grades: bool) -> str:
    change = side.change
    if change and change.is_proven(alpha) and change.difference < 0:
        return "regressed"
    reports = first.evaluation, side.evaluation
    has_gaps = any("error" in r.outcomes or (with_grades and r.ungraded) for r in reports)
    if not change or has_gaps or not (first.is_scored or side.is_scored):
        return "incomplete"
    if change.difference < 0:
        return "possibly worse"
    return "improved" if change.is_proven(alpha) else "no regression"


def _sentence(first: Side, side: Side, alpha: float) -> str:
    change = side.change
    if change is None or not (first.is_scored or side.is_scored):
        return f"No case has a score for both {first.label} and {side.label}."
    subject = f"Against {first.label}, {side.label}"
    if (first.label, side.label) == ("Before", "After"):
        subject = "The second run"
    if not change.wins and not change.losses:
        return f"{subject} scored the same on every case."
    tally = (
        f"{subject} was better on {change.wins:,} of {counted(change.count)} "
        f"and worse on {change.losses:,}"
    )
    if change.is_proven(alpha):
        return f"{tally}, which is more than chance explains."
    if change.count < MIN_CASES_FOR_PROOF:
        return f"{tally}. With fewer than {MIN_CASES_FOR_PROOF}, nothing is proven either way."
    return f"{tally}. That could be chance."
