"""The one comparison: each later side of a run against the first, and what follows from it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from prompt_better.cases import input_key
from prompt_better.cases.groups import Member, answer_of, group_numbers
from prompt_better.cases.identity import fold
from prompt_better.figures import counted, share
from prompt_better.runs.record import CaseStatus, Comparison, Conclusion, Row, Run, Side
from prompt_better.scoring.objective import Objective, Tally
from prompt_better.scoring.result import CaseResult
from prompt_better.scoring.stats import (
    MIN_CASES_FOR_PROOF,
    count_to_decide,
    difference_interval,
    sign_flip_p,
)

_DIGITS, _NAMED = 9, 12
GAINING = ("better", "maybe better")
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
    alpha = run.alpha / max(len(others), 1)  # Each side is another chance of a false alarm.
    groups = _groups(run) if others else []
    for side in others:
        pairs = zip(first.results, side.results, strict=True)
        columns.append([_change(before, after, side.objective) for before, after in pairs])
        side.change = _compare(first, side, run, groups, columns[-1])
        side.conclusion = _conclusion(first, side, alpha)
        if summary.kind == "optimize" and side.conclusion in GAINING and _is_constant(side):
            side.conclusion = "same"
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


def _groups(run: Run) -> list[int]:
    side = run.sides[0]
    labels = [name for name in side.objective.label_fields if name in side.field_names]
    pairs = zip(run.rows, side.results, strict=True)
    return group_numbers(
        [Member(key_of(r), answer_of(c.expected, labels), r.group) for r, c in pairs]
    )


def _is_constant(side: Side) -> bool:
    """Whether it gives one answer to cases that should get several."""
    answered = [result for result in side.results if result.output]
    given = {answer_of(result.output or {}, side.field_names) for result in answered}
    expected = {answer_of(result.expected, side.field_names) for result in answered}
    return len(given) == 1 < len(expected) and not side.objective.plug_in


def _compare(
    first: Side, side: Side, run: Run, groups: Sequence[int], statuses: Sequence[CaseStatus]
) -> Comparison | None:
    rows, objective = run.rows, side.objective
    places = [
        at
        for at, pair in enumerate(zip(first.results, side.results, strict=True))
        if all(objective.in_comparison(result) is not None for result in pair)
    ]
    sizes = Counter(groups[at] for at in places)
    counts = [1 / sizes[groups[at]] for at in places]
    totals: dict[int, list[float]] = {group: [0.0, 0.0] for group in sizes}
    heaviest = 1.0
    for number, each in enumerate((first, side)):
        parts = objective.parts([each.results[at] for at in places], counts)
        for at, count, part in zip(places, counts, parts, strict=True):
            totals[groups[at]][number] += count * part.value
            heaviest = max(heaviest, part.weight)
    if not (pairs := list(totals.values())):
        return None
    differences = [round(after - before, _DIGITS) for before, after in pairs]
    return Comparison(
        wins=sum(difference > 0 for difference in differences),
        losses=sum(difference < 0 for difference in differences),
        ties=differences.count(0),
        before=fmean(before for before, _ in pairs),
        after=fmean(after for _, after in pairs),
        difference=round(fmean(differences), _DIGITS - 2),
        interval=difference_interval(differences, heaviest),
        p_value=sign_flip_p(differences),
        cases=len(rows),
        model_labelled=sum(row.is_model_labelled for row in rows),
        mended=statuses.count("fixed"),
        broken=statuses.count("broken"),
        count_to_decide=count_to_decide(differences, run.alpha)
        if sum(differences) > 1e-6
        else None,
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
    if change.count < change.cases and first.is_complete and side.is_complete:
        noun = noun.replace("case", "group")
    if (first.label, side.label) == ("Before", "After"):
        subject = "The new prompt" if is_search else "The second run"
    text = f"{subject} was better on {change.wins:,} of {counted(change.count, noun)}"
    text += f" and worse on {change.losses:,}"
    if not change.wins and not change.losses:
        text = f"{subject} scored the same on every {noun}."
    elif side.conclusion == "same" and change.difference > 0:
        text += ", but only by giving the same answer to every case."
    elif side.conclusion in ("better", "worse"):
        text += ", which is more than chance explains."
    elif side.conclusion == "incomplete":
        text += ", but some cases have no score."
    elif change.count < MIN_CASES_FOR_PROOF:
        text += f". With fewer than {MIN_CASES_FOR_PROOF}, nothing is proven either way."
    else:
        text += ". That could be chance."
    if is_search and side.conclusion == "maybe better" and change.count_to_decide:
        more = max(change.count_to_decide - change.count, MIN_CASES_FOR_PROOF)
        text += f" About {more:,} more sealed cases would decide it."
    return text + " Keep the original." * (side.verdict == "no better")


def notes_of(run: Run) -> list[str]:
    """The run's own notes, and its caveats."""
    return list(dict.fromkeys([*run.notes, *_caveats(run.sides), *declines(run)]))


def declines(run: Run) -> Iterator[str]:
    """Each field and label on which a later side does worse than the first."""
    first, *others = run.sides
    for side in (side for side in others if side.is_scored and first.is_scored):
        found = [
            f"{name} ({share(first.fields[name].score)} to {share(own.score)})"
            for name, own in side.fields.items()
            if len(side.fields) > 1 and own.score < first.fields[name].score
        ]
        found += [
            f'{name} "{label}" ({old.right:g} of {old.expected:g} found, now {new.right:g})'
            for name, label, old, new in _labels(first, side)
            if new.right < old.right
        ]
        if found:
            more = f" and {len(found) - _NAMED} more" if found[_NAMED:] else ""
            subject = f"{side.label} is worse" if others[1:] else "Worse than before"
            yield f"{subject} on {', '.join(found[:_NAMED])}{more}."


def lost_labels(first: Side, side: Side) -> list[str]:
    """The labels that the first side finds more than once, and the other never gives."""
    labels = _labels(first, side)
    return [
        f'{name} "{label}"' for name, label, old, new in labels if old.right > 1 and not new.given
    ]


def _labels(first: Side, side: Side) -> Iterator[tuple[str, str, Tally, Tally]]:
    for name, known in first.labels.items():
        for label, old in known.items():
            yield name, label, old, side.labels.get(name, {}).get(label, Tally())


def slices_of(run: Run) -> dict[str, Run]:
    """The run on each value of each slicing column, such as `locale=de`, with its conclusion."""
    places: dict[str, list[int]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for at, row in enumerate(run.rows):
        for name in (f"{column}={value}" for column, value in (row.slices or {}).items()):
            places[spellings.setdefault(fold(name), name)].append(at)
    parts = {name: run.part(places[name]) for name in sorted(places)}
    for part in parts.values():
        part.alpha = run.alpha / len(parts)  # Each slice is another chance of a false alarm.
        conclude(part)
    return parts
