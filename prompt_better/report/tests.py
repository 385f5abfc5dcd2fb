"""A run of tests as text, JSON or JUnit XML."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from prompt_better.evaluate.record import Evaluation, EvaluationResult
from prompt_better.evaluate.verdicts import TestVerdict, verdicts
from prompt_better.report.inert import inert
from prompt_better.runtime.prices import cost_of
from prompt_better.spec.values import to_json

_WORDS = {"passed": "PASS", "failed": "FAIL", "flaky": "FLAKY", "error": "ERROR", "skipped": "SKIP"}


def as_text(reports: Sequence[Evaluation], *, verbose: bool = False) -> str:
    lines, counts = [], Counter[str]()
    for report in reports:
        replayed = sum(usage.replayed for usage in report.usage.values())
        calls = sum(usage.calls for usage in report.usage.values())
        source = f", {replayed} of {calls} replies replayed" if replayed else ""
        lines.append(f"{report.prompt_name} on {report.model or 'no model'}{source}")
        for verdict in verdicts(report):
            counts[verdict.status] += 1
            lines.append(f"  {_WORDS[verdict.status]:<5} {verdict.name}{_figures(verdict)}")
            if verbose or not verdict.is_ok:
                lines += [f"        {line}" for line in explanation(verdict).splitlines()]
        lines += [*(f"  {note}" for note in report.notes), ""]
    return "\n".join([*lines, ", ".join(f"{counts[s]} {s}" for s in _WORDS if counts[s])])


def _figures(verdict: TestVerdict) -> str:
    checks = verdict.telling.checks if verdict.telling else []
    figures = [f"score {check.score:.2f}" for check in checks if check.score is not None]
    if len(verdict.draws) > 1:
        figures.append(f"{verdict.passes} of {len(verdict.draws)}")
    return f" ({', '.join(figures)})" if figures else ""


def explanation(verdict: TestVerdict) -> str:
    return "\n".join(_explained(verdict.telling)) if verdict.telling else ""


def _explained(draw: EvaluationResult) -> Iterator[str]:
    if draw.problem:
        yield f"{draw.outcome}: {draw.problem}"
    for check in draw.checks:
        if not check.passed or check.detail:
            yield f"{check.kind}: {check.detail}"
        for title, text in (
            ("Expected", check.expected),
            ("Change the prompt", check.prompt_suggestion),
            ("Change the test", check.test_suggestion),
        ):
            if text:
                yield f"{title}: {text}"
    yield f"Inputs: {to_json(draw.inputs)}"
    if draw.reply_text:
        yield f"Reply: {draw.reply_text}"


def as_json(report: Evaluation) -> dict[str, Any]:
    found = verdicts(report)
    return {
        "prompt": report.prompt_name,
        "fingerprint": report.fingerprint,
        "model": report.model,
        "passed": sum(verdict.status == "passed" for verdict in found),
        "failed": sum(not verdict.is_ok for verdict in found),
        "skipped": len(report.skipped),
        "total": len(found),
        "duration_seconds": round(sum(verdict.seconds for verdict in found), 3),
        "cost": _cost(report.model, report.evaluations),
        "notes": report.notes,
        "usage": {role: usage.model_dump() for role, usage in report.usage.items()},
        "cases": [_case(verdict, report.model) for verdict in found],
    }


def _case(verdict: TestVerdict, model: str) -> dict[str, Any]:
    draw = verdict.telling
    return {
        "name": verdict.name,
        "status": verdict.status,
        "passed": verdict.status == "passed",
        "skipped": verdict.status == "skipped",
        "passes": verdict.passes,
        "runs": len(verdict.draws),
        "duration_seconds": round(verdict.seconds, 3),
        "cost": _cost(model, verdict.draws),
        "error": draw and draw.problem,
        "reply": draw and draw.reply_text,
        "assertions": [check.model_dump() for check in (draw.checks if draw else ())],
    }


def _cost(model: str, draws: Sequence[EvaluationResult]) -> float | None:
    costs = [cost_of(model, draw.prompt_tokens, draw.completion_tokens) for draw in draws]
    return None if None in costs else sum(cost.total for cost in costs if cost)


def as_junit(reports: Sequence[Evaluation]) -> str:
    root = ElementTree.Element("testsuites")
    for report in reports:
        found, name = verdicts(report), f"prompt_better.{report.prompt_name}"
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
    return re.sub("[\ufffe\uffff]", "\ufffd", inert(text))
