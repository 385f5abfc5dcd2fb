"""Two stored runs, set side by side on the cases that they share."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from prompt_better.errors import InputError
from prompt_better.runs.archive import read_run
from prompt_better.runs.comparison import conclude, key_of
from prompt_better.runs.history import HISTORY, SUFFIX, list_runs, load_run
from prompt_better.runs.record import Run, RunSummary, Side
from prompt_better.scoring.result import ACCURACY, FIELD, CaseResult
from prompt_better.spec.values import to_json


def choose_runs(results: Path, given: Sequence[str]) -> tuple[Run, Run]:
    """The runs with these ids or files. The latest of `evaluate` stand in for those left out."""
    if len(given) > 2:
        raise InputError("Give --run at most twice: before, then after.")
    runs = [read_run(Path(n)) if n.endswith(SUFFIX) else load_run(results, n) for n in given]
    taken = {run.summary.id for run in runs}
    latest = [r.id for r in list_runs(results) if r.kind == "evaluate" and r.id not in taken]
    if len(runs) + len(latest) < 2:
        raise InputError(
            f"{results / HISTORY}: there are not two runs of evaluate to compare. "
            "Run it again, or give --prompt or --model twice."
        )
    before, after = *runs, *(load_run(results, n) for n in reversed(latest[: 2 - len(runs)]))
    # An id alone can name the newest run, and "before" must not be the later one.
    if len(given) == 1 and not given[0].endswith(SUFFIX) and before.summary.id > after.summary.id:
        return after, before
    return before, after


def compare_runs(before: Run, after: Run) -> Run:
    """A run of their last sides, so an `optimize` stands for its winner."""
    old, new = before.sides[-1], after.sides[-1]
    fields = [name for name in new.field_names if name in old.field_names]
    pairs = _pairs(before, after, fields) if fields else []
    if not pairs:
        raise InputError(
            f"The runs {before.summary.id} and {after.summary.id} have no case in common: "
            "none with the same inputs and the same label."
        )
    unshared = [
        key
        for key in ("plug_in", "judge")
        if getattr(old.objective, key) != getattr(new.objective, key)
    ]
    sides = [
        side.with_results(
            [_narrowed(side.results[place], fields) for place in places],
            label=label,
            objective=new.objective.model_copy(update=dict.fromkeys(unshared)),
            field_names=fields,
            choice_names=[name for name in side.choice_names if name in fields],
        )
        for label, side, places in zip(
            ("Before", "After"), (old, new), zip(*pairs, strict=True), strict=True
        )
    ]
    models = list(dict.fromkeys([old.model, new.model]))
    run = Run(
        summary=RunSummary(kind="compare", prompt_name=before.summary.prompt_name, models=models),
        sides=sides,
        rows=[replace(after.rows[place]) for _, place in pairs],
        baseline=after.baseline if len(pairs) == len(after.rows) else None,
        notes=list(_notes(before, after, len(pairs), fields)),
        changes=[f"Before is {_name(before)}, and After is {_name(after)}.", *_changes(old, new)],
    )
    return conclude(run)


def _pairs(before: Run, after: Run, fields: Sequence[str]) -> list[tuple[int, int]]:
    """The places of cases with the same inputs and label. An id may be only a row's number."""
    old, new = ({name for row in run.rows for name in row.inputs} for run in (before, after))
    names = sorted(old & new or old | new)

    def identities(run: Run) -> Iterator[tuple[str, str]]:
        for row, result in zip(run.rows, run.sides[-1].results, strict=True):
            yield key_of(row, names), to_json([result.expected.get(name) for name in fields])

    waiting: dict[tuple[str, str], deque[int]] = defaultdict(deque)
    for place, identity in enumerate(identities(before)):
        waiting[identity].append(place)
    return [
        (waiting[identity].popleft(), place)
        for place, identity in enumerate(identities(after))
        if waiting.get(identity)
    ]


def _narrowed(result: CaseResult, fields: Sequence[str]) -> CaseResult:
    if result.accuracy is None or len(result.field_scores) == len(fields):
        return result
    kept = {FIELD + name: result.field_scores[name] for name in fields}
    others = {name: value for name, value in result.scores.items() if not name.startswith(FIELD)}
    return replace(result, scores=others | kept | {ACCURACY: fmean(kept.values())})


def _name(run: Run) -> str:
    return f"the {run.summary.kind} run {run.summary.id}"


def _notes(before: Run, after: Run, shared: int, fields: Sequence[str]) -> Iterator[str]:
    old, new = before.sides[-1], after.sides[-1]
    if (counts := (len(before.rows), len(after.rows))) != (shared, shared):
        yield (
            f"Of {counts[0]:,} cases before and {counts[1]:,} after, {shared:,} have the same "
            "inputs and label. Only those are compared."
        )
    if set(old.field_names) != set(new.field_names):
        yield f"The outputs differ, so only these are compared: {', '.join(fields)}."
    if old.objective.plug_in != new.objective.plug_in:
        yield "The runs had different evaluators, so fields right are compared."
    if old.objective.judge != new.objective.judge:
        yield "The runs did not have the same teacher, so no grade counts."


def _changes(old: Side, new: Side) -> Iterator[str]:
    yield (
        "The prompt is the same."
        if old.fingerprint == new.fingerprint
        else "The prompt has changed."
    )
    if old.model != new.model:
        yield f"The model has changed from {old.model} to {new.model}."
    elif old.weights and new.weights and old.weights != new.weights:
        yield f"The model's weights have changed from {old.weights} to {new.weights}."
