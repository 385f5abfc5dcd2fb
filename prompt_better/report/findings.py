"""Lint findings, listings and prices as plain text, which stays quick for a thousand prompts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prompt_better.review.cost import Estimate
    from prompt_better.review.lint import Linted
    from prompt_better.runtime.attempts import Result
    from prompt_better.runtime.prices import Cost
    from prompt_better.settings import EndpointConfig


def columns(rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def rules_text() -> str:
    from prompt_better.review.lint import RULES

    return columns((code, *rule) for code, rule in RULES.items())


def findings_text(linted: Sequence[Linted]) -> str:
    found = [(each.path, finding) for each in linted for finding in each.findings]
    counts = Counter(finding.severity for _, finding in found)
    lines = [f"{path}: {f.code} {f.severity}: {f.message}" for path, f in found]
    total = f"Prompts: {len(linted)}. Errors: {counts['error']}. Warnings: {counts['warning']}."
    return "\n".join([*lines, total])


def findings_json(linted: Sequence[Linted]) -> list[dict[str, Any]]:
    return [
        {
            "prompt": each.spec.name if each.spec else each.path.name,
            "file": str(each.path),
            "fingerprint": each.spec and each.spec.fingerprint,
            "findings": [vars(f) | {"severity": f.severity} for f in each.findings],
        }
        for each in linted
    ]


def prices_text(prices: Iterable[tuple[str, Cost]]) -> str:
    rows = [(name, f"{cost.input:.2f}", f"{cost.output:.2f}") for name, cost in prices]
    return columns([("US dollars a million tokens", "Input", "Output"), *rows])


def cost_text(estimate: Estimate) -> str:
    lines = [
        f"{estimate.prompt} on {estimate.model}: about {estimate.input_tokens} tokens in, "
        f"and up to {estimate.output_tokens} out."
    ]
    if (total := estimate.total_cost) is None:
        lines.append("This model's price is not known. See: prompt-better cost --models")
    else:
        lines.append(f"${total:.6f} a call, ${total * 1000:.2f} a thousand.")
    if estimate.stand_ins:
        lines.append(f"Not given, so counted as a word or two: {', '.join(estimate.stand_ins)}.")
    return "\n".join(lines)


def spent_text(result: Result, student: EndpointConfig) -> str:
    from prompt_better.runtime.prices import cost_of

    cost = cost_of(student.model, result.input_tokens, result.output_tokens, student.provider)
    return (
        f"{student.model}: {result.input_tokens} tokens in, {result.output_tokens} out, "
        f"{result.seconds:.1f} s, " + (f"${cost.total:.6f}" if cost else "price not known")
    )
