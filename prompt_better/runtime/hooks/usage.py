"""Tokens and cost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prompt_better.runtime.events import RunEvent, deliver
from prompt_better.runtime.prices import Cost, Pricing, cost_of


@dataclass(frozen=True)
class RunUsage:
    run_id: str
    prompt_name: str
    model: str
    started_at: float
    input_tokens: int
    output_tokens: int
    cost: Cost | None
    """None if the model's price is not known."""


class UsageHook:
    """Keeps totals, and gives `sink` a `RunUsage` for each run. Failed runs cost money too."""

    def __init__(
        self, sink: Callable[[RunUsage], Any] | None = None, pricing: Pricing = cost_of
    ) -> None:
        self._sink, self._pricing = sink, pricing
        self.runs = self.unpriced_runs = self.input_tokens = self.output_tokens = 0
        self.cost = 0.0

    def __call__(self, event: RunEvent) -> None:
        if not event.is_last:
            return
        tokens = event.input_tokens, event.output_tokens
        cost = self._pricing(event.model, *tokens, event.provider)
        self.runs += 1
        self.unpriced_runs += cost is None
        self.input_tokens += event.input_tokens
        self.output_tokens += event.output_tokens
        self.cost += cost.total if cost else 0
        if self._sink:
            run = event.run_id, event.prompt_name, event.model, event.started_at
            deliver(self._sink, RunUsage(*run, *tokens, cost))
