"""What `create`, `synthesize`, `update` and `improve` made, as text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby

from prompt_better.author import BoardResult, Proposal, Synthesis, Triage
from prompt_better.changes.gate import GateResult
from prompt_better.figures import share
from prompt_better.report.tests import as_text
from prompt_better.runs.record import Comparison, Run
from prompt_better.runs.testing import passes, verdicts
from prompt_better.spec.reply_format import describe_fields
from prompt_better.spec.values import to_json

_DIFF_LINES, _EXAMPLES, _EXCERPT = 120, 3, 100


def board_lines(result: BoardResult) -> Iterator[str]:
    wanted, total = result.requirements, len(result.tests)
    yield f"{wanted.name}, from {', '.join(field.name for field in wanted.inputs)}:"
    yield describe_fields(wanted.outputs).partition("\n")[2]
    yield f"\n{result.winner.instruction}\n"
    for draft in result.drafts:
        yield f"{draft.passed} of {total} tests pass: {draft.name}"
    if result.winner.report and not result.passed:
        yield f"\n{as_text([result.winner.report])}\n"
    yield from result.notes
    yield "The tests are model-labelled. Read them: the teacher can be wrong."


def synthesis_lines(result: Synthesis, wanted: int) -> Iterator[str]:
    short = f" of the {wanted} asked for" if len(result.cases) < wanted else ""
    yield f"Added {len(result.cases)} model-labelled cases{short} to {result.file}"
    if result.dropped:
        yield f"Dropped: {', '.join(f'{n} {reason}' for reason, n in result.dropped.items())}."
    if result.uncovered:
        yield f"No case expects {', '.join(result.uncovered)}. Write some, or run this again."


def triage_lines(triage: Triage) -> Iterator[str]:
    for group, members in groupby(triage.cases, lambda case: case.group):
        cases = list(members)
        yield f"{group}: {len(cases)} inputs in {sum(case.runs for case in cases)} runs"
        for case in cases[:_EXAMPLES]:
            label = to_json(case.reference_output) if case.accept else "needs your label"
            yield f"  {to_json(case.inputs):.{_EXCERPT}} -> {label:.{_EXCERPT}}"
    yield from _left_out(triage.left_out)
    count = len(triage.cases)
    yield f"{count} proposed cases are in {triage.file}" if count else "There is no new failure."


def proposal_lines(proposal: Proposal) -> Iterator[str]:
    """The candidate that passed, or else why each failed, with the last that was tried."""
    shown = proposal.candidate or next((a for a in reversed(proposal.attempts) if a.gate), None)
    if shown and shown.gate:
        lines = shown.diff.splitlines()
        yield from lines[:_DIFF_LINES]
        if len(lines) > _DIFF_LINES:
            yield f"... and {len(lines) - _DIFF_LINES} more lines. --json has them all."
        yield ""
        yield from _gate_lines(shown.gate)
    if proposal.candidate is None:
        for attempt in proposal.attempts:
            yield f"Refused {attempt.name}: {'; '.join(attempt.problems)}."


def _gate_lines(gate: GateResult) -> Iterator[str]:
    yield from gate.notes
    if gate.tests:
        yield from _test_lines(gate.tests)
    if moved := gate.regressions:
        yield f"{_moved('Regression cases', moved)}, {moved.mended} mended"
    if gate.dataset:
        yield _moved("Dataset", gate.dataset)
    scores = [score for score in (gate.regressions, gate.dataset) if score]
    if labelled := sum(score.model_labelled for score in scores):
        yield f"{labelled} of these {sum(s.cases for s in scores)} cases are model-labelled."


def _test_lines(report: Run) -> Iterator[str]:
    yield f"Tests: {passes(report)} of {len(report.rows)} pass"
    yield from (f"  FAIL {verdict.name}" for verdict in verdicts(report) if not verdict.is_ok)
    yield from report.notes


def _moved(title: str, moved: Comparison) -> str:
    before, after = share(moved.before), share(moved.after)
    return f"{title}: {before} before and {after} after on {moved.cases} cases"


def _left_out(reasons: Mapping[str, int]) -> Iterator[str]:
    return (f"Left out {count}: {reason}." for reason, count in reasons.items())
