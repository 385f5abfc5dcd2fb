"""A plan and a verdict in the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.table import Table

from prompt_better.evaluate import Evaluation
from prompt_better.evaluate.record import average
from prompt_better.figures import points, points_span, span
from prompt_better.optimize.record import OptimizeReport, Plan
from prompt_better.report.build import STOPS
from prompt_better.report.evaluation import problem_lines
from prompt_better.report.live import show_race
from prompt_better.report.shipment import shipment_lines
from prompt_better.report.text import line, table, usage_lines

_VERDICT_STYLES = {"improved": "bold green", "not proven": "bold yellow", "no better": "bold red"}


@group()
def show_plan(plan: Plan) -> Iterator[RenderableType]:
    yield line(f"{plan.prompt_name}: {plan.optimizer}", "bold")
    yield line(f"Cases: {plan.train_size} for the search, {plan.eval_size} sealed")
    tokens = f" and {plan.student_prompt_tokens:,} prompt tokens" if plan.student_calls else ""
    yield line(f"Student {plan.student}: {_calls(plan.student_calls)}{tokens}")
    yield line(
        f"Teacher {plan.teacher}: {_calls(plan.teacher_calls)}" if plan.teacher else "No teacher"
    )
    if plan.candidates:
        yield line(f"Candidates: {'; '.join(plan.candidates)}")
    yield from (line(note, "yellow") for note in plan.notes)


def _calls(count: int | None) -> str:
    return "as many calls as the optimizer makes" if count is None else f"up to about {count} calls"


@group()
def show_optimization(report: OptimizeReport) -> Iterator[RenderableType]:
    yield line(report.prompt_name, "bold")
    if report.race:
        yield from ("", show_race(report.race))
    yield ""
    yield from (line(f"• {change}") for change in report.changes or ["The prompt is unchanged."])
    yield from (line(f"• {text}") for text in shipment_lines(report.shipment, "would ship"))
    yield ""
    before, after = report.baseline_evaluation, report.teacher_evaluation
    if before and after:
        yield _before_and_after(before, after)
        yield ""
        yield from problem_lines(before, "Before. ")
        yield from problem_lines(after, "After. ")
    if report.status in STOPS:
        yield line(STOPS[report.status], "yellow")
    yield from (line(note, "yellow") for note in report.notes)
    if dropped := ", ".join(f"{n} {why}" for why, n in report.dropped_proposals.items()):
        yield line(f"Proposals dropped: {dropped}", "dim")
    yield from usage_lines(report.usage)
    yield line(f"Saved {report.optimized_prompt_file}", "dim")
    if report.applied:
        yield line(f"Applied. The earlier prompt is in {report.backup_file}")
    yield ""
    yield line(f"Verdict: {report.verdict}", _VERDICT_STYLES[report.verdict])
    if change := report.comparison:
        gain, interval = points(change.difference), points_span(change.interval)
        yield line(f"{gain} points in {report.measure} (95% interval {interval}).")
    yield line(report.summary)


def _before_and_after(before: Evaluation, after: Evaluation) -> Table:
    sides = (before, after)
    rows = [("Fields right", *(f"{side.accuracy:.1%}" for side in sides))]
    rows += [("95% interval", *(span(side.accuracy_interval) for side in sides))]
    if len(before.fields) > 1:
        rows += [(f"  {n}", *(f"{s.fields[n].score:.1%}" for s in sides)) for n in before.fields]
    rows += [
        ("Aggregate score", *(f"{side.average_aggregate_score:.4f}" for side in sides)),
        (
            "Prompt tokens",
            *(f"{average(r.prompt_tokens for r in s.evaluations):.0f}" for s in sides),
        ),
        ("Seconds a call", *(f"{average(r.seconds for r in s.evaluations):.2f}" for s in sides)),
    ]
    return table((f"{before.count} sealed cases", "Before", "After"), rows)
