"""Runs, made from what a command has just measured."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from prompt_better.cases import Case
from prompt_better.evaluate.record import Measurement
from prompt_better.evaluate.task import Task
from prompt_better.figures import counted, share
from prompt_better.files import json_document
from prompt_better.optimize.guess import MAX_POOL, guess_scores, spread
from prompt_better.render import Request
from prompt_better.report.doubts import doubtful_labels
from prompt_better.report.pairing import judge_sides, pair_up
from prompt_better.report.run import Guess, Kind, Row, Run, RunSummary, Side
from prompt_better.review.diff import outline

if TYPE_CHECKING:
    from prompt_better.optimize.job import Search

MAX_GUESSES = 200
STOPS = {
    "budget spent": "The budget ran out, so the search ended with its best so far.",
    "interrupted": "Interrupted. The best so far is saved, and the same command resumes.",
}


def run_of_evaluation(task: Task, measured: Measurement) -> Run:
    report, side = measured.evaluation, _side(task, "Given", measured)
    rows = _rows(task, task.cases, task.other_cases or task.cases, side)
    pair_up([side], rows, with_grades=False)
    headline = "No case could be scored."
    if scored := report.count - report.unasked:
        right = sum(row.statuses[0] == "right" for row in rows)
        headline = f"{share(report.accuracy)} of fields are right"
        headline += f", and {right:,} of {scored:,} cases have no mistake."
    verdict = None if report.is_complete else "incomplete"
    return Run(
        summary=summary_of("evaluate", [side], verdict, headline),
        sides=[side],
        rows=rows,
        guess=_guess(task),
        notes=[*task.notes, *caveats([side])],
        duplicates=task.duplicates,
    )


def run_of_search(search: Search) -> Run:
    report = search.report
    sides = [_side(search.task, "Before", search.before), _side(search.task, "After", search.after)]
    rows = _rows(search.task, search.cases, search.task.cases, sides[1])
    pair_up(sides, rows, with_grades=True)
    sides[1].change, sides[1].verdict = report.comparison, report.verdict
    sides[1].evaluation = sides[1].evaluation.model_copy(update={"usage": report.usage})
    notes = [STOPS[report.status]] if report.status in STOPS else []
    if report.applied:
        notes.append(f"Applied. The earlier prompt is in {report.backup_file}")
    guess = report.model_free_score
    return Run(
        summary=summary_of("optimize", sides, report.verdict, report.summary),
        sides=sides,
        rows=rows,
        measure=report.measure,
        guess=None if guess is None else Guess(score=guess, count=len(rows)),
        notes=[*notes, *report.notes, *caveats(sides)],
        duplicates=search.task.duplicates,
        changes=report.changes,
        race=report.race,
    )


def run_of_contest(task: Task, measured: Sequence[tuple[str, Measurement]]) -> Run:
    """Each measurement has a label, and the first is what the others are held against."""
    sides = [_side(task, *each) for each in measured]
    best = max(sides, key=lambda side: side.evaluation.accuracy)
    rows = _rows(task, task.cases, task.other_cases or task.cases, best)
    with_grades = any(side.grader or side.evaluation.ungraded for side in sides)
    return run_of_sides(sides, rows, _guess(task), task.notes, with_grades=with_grades)


def run_of_sides(
    sides: list[Side],
    rows: list[Row],
    guess: Guess | None,
    notes: Iterable[str],
    *,
    with_grades: bool,
) -> Run:
    """A comparison of each later side with the first, whether just measured or stored."""
    measure = pair_up(sides, rows, with_grades=with_grades)
    return Run(
        summary=summary_of("compare", sides, *judge_sides(sides, with_grades=with_grades)),
        sides=sides,
        rows=rows,
        measure=measure,
        guess=guess,
        notes=[*notes, *caveats(sides), *flattery(sides)],
    )


def summary_of(kind: Kind, sides: Sequence[Side], verdict: str | None, headline: str) -> RunSummary:
    last = sides[-1]
    return RunSummary(
        kind=kind,
        prompt_name=sides[0].evaluation.prompt_name,
        models=list(dict.fromkeys(side.evaluation.model for side in sides)),
        count=last.evaluation.count,
        score=last.evaluation.accuracy if last.is_scored else None,
        verdict=verdict,
        headline=headline,
    )


def caveats(sides: Sequence[Side]) -> Iterator[str]:
    """What a reader of the scores has to know about how the calls went."""
    for side in sides:
        report, prefix = side.evaluation, f"{side.label}: " if sides[1:] else ""
        if count := report.outcomes.get("error"):
            yield f"{prefix}{counted(count)} could not be asked. No figure counts them as wrong."
        if count := report.outcomes.get("overflow"):
            lost = " In wins and losses they score 0, as the app would fail too." * bool(prefix)
            yield f"{prefix}{counted(count)} did not fit the model's window.{lost}"
        if report.ungraded:
            yield f"{prefix}{counted(report.ungraded)} got no usable grade from the teacher."
        yield from (prefix + caveat for used in report.usage.values() for caveat in used.caveats)


def flattery(sides: Sequence[Side]) -> Iterator[str]:
    """A prompt that a search chose on these very cases has an edge that new ones will not give."""
    ids = {result.example_id for result in sides[0].evaluation.evaluations}
    seen = [ids & {demo.id for demo in (*s.demos.fixed, *s.demos.pool)} for s in sides]
    if len({side.evaluation.fingerprint for side in sides}) > 1:
        for side, own in zip(sides, seen, strict=True):
            if own and any(other != own for other in seen):
                yield (
                    f"{side.label}: its demos include {len(own):,} of these cases. None is shown "
                    "itself, but a search that saw them flatters it. --sealed leaves them out."
                )


def _side(task: Task, label: str, measured: Measurement) -> Side:
    spec, report = measured.spec, measured.evaluation
    body = Request([], spec.response_schema(), spec.config).body(report.model)
    lines = outline(spec)
    demo_lines = 2 * (len(spec.demos.fixed) + len(spec.demos.pool))
    return Side(
        label=label,
        evaluation=report,
        outline=lines[: len(lines) - demo_lines],
        demos=spec.demos,
        shipment=task.consent.shipment(spec),
        request=json_document(body).rstrip(),
        plug_in=measured.plug_in,
        grader=measured.grader,
        has_free_text=any(field.has_free_text for field in spec.scored_outputs),
    )


def _rows(task: Task, cases: Sequence[Case], known: Sequence[Case], best: Side) -> list[Row]:
    doubts = doubtful_labels(cases, known, best.evaluation)
    return [
        Row(
            case.inputs,
            tuple((turn.role, turn.content) for turn in case.turns),
            case.labelled_by == "model",
            doubt=doubts.get(index),
            has_consent=task.consent.source(case) is not None,
        )
        for index, case in enumerate(cases)
    ]


def _guess(task: Task) -> Guess | None:
    known = task.other_cases or task.cases
    if len(known) < 2:
        return None
    sample = spread(task.cases, MAX_GUESSES)
    return Guess(
        score=fmean(guess_scores(task.spec, spread(known, MAX_POOL), sample)), count=len(sample)
    )
