"""A run of tests as text, JSON or JUnit XML."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from prompt_better.figures import escape_controls
from prompt_better.runs.record import Run
from prompt_better.runs.testing import TestVerdict, verdicts
from prompt_better.runtime.prices import cost_of
from prompt_better.scoring.result import CaseResult
from prompt_better.spec.values import to_json

_WORDS = {"passed": "PASS", "failed": "FAIL", "flaky": "FLAKY", "error": "ERROR", "skipped": "SKIP"}


def as_text(runs: Sequence[Run], *, verbose: bool = False) -> str:
    lines, counts = [], Counter[str]()
    for run in runs:
        replayed = sum(usage.replayed for usage in run.sides[0].usage.values())
        calls = sum(usage.calls for usage in run.sides[0].usage.values())
        source = f", {replayed} of {calls} replies replayed" if replayed else ""
        lines.append(f"{run.summary.prompt_name} on {run.sides[0].model or 'no model'}{source}")
        for verdict in verdicts(run):
            counts[verdict.status] += 1
            lines.append(f"  {_WORDS[verdict.status]:<5} {verdict.name}{_figures(verdict)}")
            if verbose or not verdict.is_ok:
                lines += [f"        {line}" for line in explanation(verdict).splitlines()]
        lines += [*(f"  {note}" for note in run.notes), ""]
    return "\n".join([*lines, ", ".join(f"{counts[s]} {s}" for s in _WORDS if counts[s])])


def _figures(verdict: TestVerdict) -> str:
    figures = [f"score {check.score:.2f}" for check in verdict.checks if check.score is not None]
    if len(verdict.draws) > 1:
        figures.append(f"{verdict.passes} of {len(verdict.draws)}")
    return f" ({', '.join(figures)})" if figures else ""


def explanation(verdict: TestVerdict) -> str:
    return "\n".join(_explained(verdict, verdict.worst)) if verdict.worst else ""


def _explained(verdict: TestVerdict, draw: CaseResult) -> Iterator[str]:
    if draw.problem:
        yield f"{draw.outcome}: {draw.problem}"
    for check in verdict.checks:
        if not check.passed or check.detail:
            yield f"{check.kind}: {check.detail}"
        for title, text in (
            ("Expected", check.expected),
            ("Change the prompt", check.prompt_suggestion),
            ("Change the test", check.test_suggestion),
        ):
            if text:
                yield f"{title}: {text}"
    yield f"Inputs: {to_json(verdict.inputs)}"
    if draw.reply_text:
        yield f"Reply: {draw.reply_text}"


def as_json(run: Run, provider: str) -> dict[str, Any]:
    found = verdicts(run)
    return {
        "prompt": run.summary.prompt_name,
        "fingerprint": run.sides[0].fingerprint,
        "model": run.sides[0].model,
        "passed": sum(verdict.status == "passed" for verdict in found),
        "failed": sum(not verdict.is_ok for verdict in found),
        "skipped": len(run.skipped),
        "total": len(found),
        "duration_seconds": round(sum(verdict.seconds for verdict in found), 3),
        "cost": _cost(run.sides[0].model, run.sides[0].results, provider),
        "notes": run.notes,
        "usage": {role: usage.model_dump() for role, usage in run.sides[0].usage.items()},
        "cases": [_case(verdict, run.sides[0].model, provider) for verdict in found],
    }


def _case(verdict: TestVerdict, model: str, provider: str) -> dict[str, Any]:
    draw = verdict.worst
    return {
        "name": verdict.name,
        "status": verdict.status,
        "passed": verdict.status == "passed",
        "skipped": verdict.status == "skipped",
        "passes": verdict.passes,
        "runs": len(verdict.draws),
        "duration_seconds": round(verdict.seconds, 3),
        "cost": _cost(model, verdict.draws, provider),
        "error": draw and draw.problem,
        "reply": draw and draw.reply_text,
        "assertions": [check.model_dump() for check in verdict.checks],
    }


def _cost(model: str, draws: Sequence[CaseResult], provider: str) -> float | None:
    costs = [cost_of(model, draw.prompt_tokens, draw.completion_tokens, provider) for draw in draws]
    return None if None in costs else sum(cost.total for cost in costs if cost)


def as_junit(runs: Sequence[Run]) -> str:
    root = ElementTree.Element("testsuites")
    for run in runs:
        found, name = verdicts(run), f"prompt_better.{run.summary.prompt_name}"
        counts = Counter(verdict.status for verdict in found)
        suite = _element(
            root,
            "testsuite",
            name=name,
            tests=len(found),
            failures=counts["failed"] + counts["flaky"],
            errors=counts["error"],
            skipped=counts["skipped"],
            time=f"{sum(verdict.seconds for verdict in found):.3f}",
        )
        for verdict in found:
            case = _element(
                suite, "testcase", classname=name, name=verdict.name, time=f"{verdict.seconds:.3f}"
            )
            if verdict.status == "skipped":
                _element(case, "skipped")
            elif not verdict.is_ok:
                text, tag = (
                    explanation(verdict),
                    "error" if verdict.status == "error" else "failure",
                )
                _element(
                    case, tag, message=text.partition("\n")[0] + _figures(verdict)
                ).text = _legal(text)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=False)


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {k: _legal(str(v)) for k, v in attributes.items()})


def _legal(text: str) -> str:
    """XML has no way to hold these, even escaped."""
    return re.sub("[\ufffe\uffff]", "\ufffd", escape_controls(text))
