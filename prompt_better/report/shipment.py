"""What a prompt carries into the app, in the same words everywhere."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prompt_better.cases import Case
from prompt_better.cases.consent import FAULTS, ReviewedDemo, Shipment
from prompt_better.report.findings import columns
from prompt_better.spec.values import to_json

IDS_SHOWN, CASES_SHOWN, EXCERPT = 8, 5, 100


def shipment_lines(shipment: Shipment, verb: str = "ship") -> Iterator[str]:
    yield shipment.describe(verb)
    if ids := shipment.case_ids:
        more = f" and {len(ids) - IDS_SHOWN:,} more" if ids[IDS_SHOWN:] else ""
        yield f"They are {', '.join(ids[:IDS_SHOWN])}{more}."


def consent_question(name: str, shipment: Shipment, examples: Sequence[Case]) -> str:
    lines = [
        f"{name}: the search can copy cases into the prompt as worked examples, called demos.",
        f"Up to {shipment.describe('would ship')}",
        "Anyone who has the app could read them, and names and addresses in them are not replaced:",
        *(f"  {to_json(case.inputs):.{EXCERPT}}" for case in examples),
    ]
    return "\n".join(lines)


def demos_text(demos: Sequence[ReviewedDemo]) -> str:
    return columns(
        (
            each.name if each.is_copy else "(the author's)",
            f"{to_json(each.demo.inputs):.{EXCERPT}}",
            FAULTS[each.fault] if each.fault else "",
        )
        for each in demos
    )
