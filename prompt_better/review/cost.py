"""Estimating a prompt's tokens and price before it is run."""

from __future__ import annotations

from pydantic import BaseModel

from prompt_better.render.request import tokens_of
from prompt_better.runtime.once import Call
from prompt_better.runtime.prices import cost_of
from prompt_better.spec.fields import sample_values

USUAL_MODEL = "gpt-4o-mini"


class Estimate(BaseModel):
    """The tokens and US dollars of one call. The costs are null where the price is not known."""

    prompt: str
    model: str
    input_tokens: int
    output_tokens: int
    input_cost: float | None
    output_cost: float | None
    total_cost: float | None
    stand_ins: list[str]
    """Inputs that were not given, and were counted as a word or two."""


def estimate_cost(call: Call, model: str | None, output_tokens: int | None) -> Estimate:
    spec, student = call.prompt.spec, call.prompt.settings.student
    needed = sample_values(spec.inputs, optional=not spec.instructions.context)
    defaulted = {field.name for field in spec.inputs if field.default is not None}
    stand_ins = sorted(needed.keys() - call.inputs.keys() - defaulted)
    call.inputs |= {name: needed[name] for name in stand_ins}
    request, priced = call.request(), model or student.model or USUAL_MODEL
    sent = tokens_of(request.messages)
    received = (request.sampling.max_tokens or 0) if output_tokens is None else output_tokens
    cost = cost_of(priced, sent, received, "" if model else student.provider)
    return Estimate(
        prompt=spec.name,
        model=priced,
        input_tokens=sent,
        output_tokens=received,
        input_cost=cost and cost.input,
        output_cost=cost and cost.output,
        total_cost=cost and cost.total,
        stand_ins=stand_ins,
    )
