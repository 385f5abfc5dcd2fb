"""A prompt's demos against its cases as they are now: what ships, and what no longer may."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from prompt_better.cases.consent import FAULTS, Consent, ReviewedDemo, Shipment
from prompt_better.settings import Settings
from prompt_better.spec import PromptSpec

_NAMED = 3


@dataclass(frozen=True)
class DemoReview:
    spec: PromptSpec
    consent: Consent
    demos: list[ReviewedDemo]

    @classmethod
    def of(cls, spec: PromptSpec, specs: Mapping[str, PromptSpec], config: Settings) -> DemoReview:
        consent = Consent.for_demos(spec, specs, config)
        return cls(spec, consent, consent.review(spec))

    @property
    def shipment(self) -> Shipment:
        return self.consent.shipment(self.spec)

    @property
    def refusal(self) -> str | None:
        """Why the prompt must not ship as it is, with the way out."""
        if not (blocked := [each for each in self.demos if not each.may_ship]):
            return None
        advice = ""
        if not self.consent.cases:
            advice = " If the cases are elsewhere, name them with --dataset."
        elif any(each.fault == "no consent" for each in blocked):
            advice = ' To give consent, set "ship_cases": true in prompt-better.json.'
        return f"{len(blocked)} of its demos may not ship. {self._described(blocked)}{advice}"

    @property
    def warning(self) -> str | None:
        stale = [each for each in self.demos if each.fault == "stale"]
        return f"{len(stale)} of its demos are stale. {self._described(stale)}" if stale else None

    def _described(self, demos: list[ReviewedDemo]) -> str:
        reasons = (f"{each.name}: {FAULTS[each.fault]}." for each in demos[:_NAMED] if each.fault)
        command = f"prompt-better demos --prune {shlex.quote(str(self.spec.source_path))}"
        return f"{' '.join(reasons)} `{command}` takes them out."
