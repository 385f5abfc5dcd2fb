"""The one comparison: each later side of a run against the first, and what follows from it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from prompt_better.cases import input_key
from prompt_better.figures import counted, share
from prompt_better.runs.record import CaseStatus, Comparison, Conclusion, Row, Run, Side
from prompt_better.scoring.objective import CaseResult, Objective
from prompt_better.scoring.stats import ALPHA, MIN_CASES_FOR_PROOF, difference_interval, sign_flip_p

_DIGITS = 9
# Each conclusion as `optimize` words it and as `compare` does, the gravest first.
VERDICTS: dict[Conclusion, tuple[str, str]] = {
    "worse": ("no better", "regressed"),
    "incomplete": ("not proven", "incomplete"),
    "maybe worse": ("no better", "possibly worse"),
    "better": ("improved", "improved"),
    "maybe better": ("not proven", "no regression"),
    "same": ("no better", "no regression"),
}


def conclude(run: Run) -> Run:
    """Fill in each row's statuses, each later side's comparison and verdict, and the summary."""
    (first, *others), summary = run.sides, run.summary
    columns = [[_status(result) for result in first.results]]
    alpha = ALPHA / max(len(others), 1)  # Each side is another chance of a false alarm.
    for side in others:
        pairs = zip(first.results, side.results, strict=True)
        columns.append([_change(before, after, side.objective) for before, after in pairs])
        side.change = _compare(first, side, run.rows, columns[-1])
        side.conclusion = _conclusion(first, side, alpha)
        side.verdict = VERDICTS[side.conclusion][summary.kind != "optimize"]
    for row, statuses in zip(run.rows, zip(*columns, strict=True), strict=True):
        row.statuses = statuses
    last = run.sides[-1]
    summary.count, summary.score = len(run.rows), last.score.score if last.is_scored else None
    if others:
        side = gravest(others)
        summary.conclusion, summary.verdict = side.conclusion, side.verdict
        summary.headline = _sentence(run, side)
    else:
        summary.conclusion = summary.verdict = None if first.is_complete else "incomplete"
        summary.headline = _headline(first, columns[0])
    return run


def gravest(sides: Sequence[Side]) -> Side:
    """The side with the gravest conclusion and, among equals, the largest change."""

    def rank(side: Side) -> tuple[int, float]:
        place = list(VERDICTS).index(side.conclusion or "same")
        return place, -abs(side.change.difference if side.change else 0)

    return min(sides, key=rank)


def _caveats(sides: Sequence[Side]) -> Iterator[str]:
    """What a reader of the scores has to know about how the calls went."""
    for side in sides:
        prefix = f"{side.label}: " if sides[1:] else ""
        if count := side.outcomes["error"]:
            yield f"{prefix}{counted(count)} could not be asked. No figure counts them as wrong."
        if count := side.outcomes["overflow"]:
            lost = " In wins and losses they score 0, as the app would fail too." * bool(prefix)
            yield f"{prefix}{counted(count)} did not fit the model's window.{lost}"
        if side.ungraded:
            yield f"{prefix}{counted(side.ungraded)} got no usable grade from the teacher."
        yield from (prefix + caveat for used in side.usage.values() for caveat in used.caveats)


def key_of(row: Row, names: Sequence[str] | None = None) -> str:
    """A text that duplicates share, by all of their inputs or by those named."""
    inputs = row.inputs if names is None else {name: row.inputs.get(name) for name in names}
    return "\n".join([*(content for _, content in row.history), input_key(inputs)])


def _compare(
    first: Side, side: Side, rows: Sequence[Row], statuses: Sequence[CaseStatus]
) -> Comparison | None:
    groups: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for row, *results in zip(rows, first.results, side.results, strict=True):
        before, after = map(side.objective.in_comparison, results)
        if before is not None and after is not None:
            groups[key_of(row)].append((before, after))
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
        cases=len(rows),
        model_labelled=sum(row.is_model_labelled for row in rows),
        mended=statuses.count("fixed"),
        broken=statuses.count("broken"),
    )


def _status(result: CaseResult) -> CaseStatus:
    if result.accuracy is None:
        return "not scored"
    if result.outcome != "answered":
        return "unusable"
    return "right" if result.accuracy == 1 else "wrong"


def _change(before: CaseResult, after: CaseResult, objective: Objective) -> CaseStatus:
    old, new = objective.in_comparison(before), objective.in_comparison(after)
    if old is None or new is None:
        return "not scored"
    if (difference := round(new - old, _DIGITS)) > 0:
        return "fixed" if after.accuracy == 1 != before.accuracy else "better"
    if difference < 0:
        return "broken" if before.accuracy == 1 != after.accuracy else "worse"
    if after.accuracy is None:
        return "not scored"
    return "still right" if after.accuracy == 1 else "still wrong"


def _conclusion(first: Side, side: Side, alpha: float) -> Conclusion:
    change = side.change
    if change and change.is_proven(alpha) and change.difference < 0:
        return "worse"
    has_gaps = any(side.objective.in_comparison(r) is None for r in first.results + side.results)
    if not change or has_gaps or not (first.is_scored or side.is_scored):
        return "incomplete"
    if change.difference <= 0:
        return "maybe worse" if change.difference else "same"
    return "better" if change.is_proven(alpha) else "maybe better"


def _headline(side: Side, statuses: Sequence[CaseStatus]) -> str:
    if not side.is_scored:
        return "No case could be scored."
    right, scored = statuses.count("right"), len(statuses) - side.unasked
    text = f"The score is {share(side.score.score)} ({side.objective.name})"
    return f"{text}, and {right:,} of {scored:,} cases have no mistake."


def _sentence(run: Run, side: Side) -> str:
    first, change, is_search = run.sides[0], side.change, run.summary.kind == "optimize"
    if change is None or not (first.is_scored or side.is_scored):
        if is_search:
            return "The sealed test did not run, so nothing is proven."
        return f"No case has a score for both {first.label} and {side.label}."
    subject, noun = f"Against {first.label}, {side.label}", "sealed case" if is_search else "case"
    if (first.label, side.label) == ("Before", "After"):
        subject = "The new prompt" if is_search else "The second run"
    text = f"{subject} was better on {change.wins:,} of {counted(change.count, noun)}"
    text += f" and worse on {change.losses:,}"
    if not change.wins and not change.losses:
        text = f"{subject} scored the same on every {noun}."
    elif side.conclusion in ("better", "worse"):
        text += ", which is more than chance explains."
    elif side.conclusion == "incomplete":
        text += ", but some cases have no score."
    elif change.count < MIN_CASES_FOR_PROOF:
        text += f". With fewer than {MIN_CASES_FOR_PROOF}, nothing is proven either way."
    else:
        text += ". That could be chance."
    return text + " Keep the original." * (side.verdict == "no better")


def notes_of(run: Run) -> list[str]:
    """The run's own notes, and its caveats."""
    return list(dict.fromkeys([*run.notes, *_caveats(run.sides)]))
