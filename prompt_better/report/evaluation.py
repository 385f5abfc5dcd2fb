"""An evaluation in the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import RenderableType, group

from prompt_better.evaluate import Evaluation, EvaluationResult
from prompt_better.figures import span
from prompt_better.report.text import line, table, usage_lines
from prompt_better.spec.values import to_json

MISTAKES_SHOWN = 8
MAX_CONFUSION_LABELS = 12
_PROBLEMS = {
    "invalid": "Unusable replies, scored 0",
    "refused": "Refusals, scored 0",
    "overflow": "Cases too long for the window, not scored",
    "error": "Cases that could not be asked, not scored",
}


@group()
def show_evaluation(report: Evaluation) -> Iterator[RenderableType]:
    scored = report.count - report.unasked
    if scored:
        share = f"{report.accuracy:.1%} of fields right on {scored} cases"
        interval = span(report.accuracy_interval)
        yield line(f"{report.prompt_name}: {share} (95% interval {interval})", "bold")
        yield ""
        rows = ((name, f"{s.score:.1%}", span(s.interval)) for name, s in report.fields.items())
        yield table(("Field", "Right", "95% interval"), rows)
        yield ""
        yield from _confusions(report)
        yield from _mistakes(report)
        yield line(_averages(report))
    else:
        yield line(f"{report.prompt_name}: no case could be scored", "bold")
    yield from problem_lines(report)
    if report.model_labelled:
        yield line(f"{report.model_labelled} of the cases are model-labelled.", "dim")
    yield from (line(note, "yellow") for note in report.notes)
    yield from usage_lines(report.usage)


def problem_lines(report: Evaluation, prefix: str = "") -> Iterator[RenderableType]:
    for outcome, words in _PROBLEMS.items():
        if cases := [result for result in report.evaluations if result.outcome == outcome]:
            first = f"{cases[0].example_id}: {cases[0].problem}"
            yield line(f"{prefix}{words}: {len(cases)}. The first, {first}", "yellow")
    if cases := [result for result in report.evaluations if result.ungraded]:
        first = f"{cases[0].example_id}: {cases[0].teacher_rationale}"
        yield line(f"{prefix}Cases with no grade: {len(cases)}. The first, {first}", "yellow")


def _averages(report: Evaluation) -> str:
    graded = sum(result.teacher_score is not None for result in report.evaluations)
    teacher = f", teacher {report.average_teacher_score:.4f} on {graded} cases" if graded else ""
    return (
        f"Aggregate {report.average_aggregate_score:.4f}: structural "
        f"{report.average_structural_score:.4f}, similarity "
        f"{report.average_similarity_score:.4f}{teacher}"
    )


def _confusions(report: Evaluation) -> Iterator[RenderableType]:
    for name, counts in report.confusion.items():
        given = (label for row in counts.values() for label in row)
        labels = list(dict.fromkeys([*counts, *given]))
        if len(labels) > MAX_CONFUSION_LABELS:
            pairs = [(n, e, g) for e, row in counts.items() for g, n in row.items() if e != g]
            commonest = [(e, g, str(n)) for n, e, g in sorted(pairs, reverse=True)[:MISTAKES_SHOWN]]
            yield table((f"{name}: expected", "Given", "Cases"), commonest, text_columns=2)
        else:
            rows = [
                [f"{number} {label}", *(str(counts.get(label, {}).get(g, "·")) for g in labels)]
                for number, label in enumerate(labels, start=1)
            ]
            yield table((f"{name}: expected \\ given", *map(str, range(1, len(labels) + 1))), rows)
        yield ""


def _mistakes(report: Evaluation) -> Iterator[RenderableType]:
    wrong = [r for r in report.evaluations if r.candidate_output and (r.accuracy or 0) < 1]
    if wrong:
        worst = sorted(wrong, key=lambda result: result.accuracy or 0)[:MISTAKES_SHOWN]
        header = (f"{len(worst)} of {len(wrong)} wrong", "Field", "Expected", "Given")
        yield table(header, map(_mistake, worst), text_columns=4)
        yield ""


def _mistake(result: EvaluationResult) -> tuple[str, str, str, str]:
    name = min(result.field_scores, key=result.field_scores.__getitem__)
    given = f"{to_json((result.candidate_output or {})[name]):.80}"
    if result.teacher_score is not None:
        given += f"\nGrade {result.teacher_score:g}: {result.teacher_rationale or ''}"
    return result.example_id, name, f"{to_json(result.reference_output[name]):.80}", given
