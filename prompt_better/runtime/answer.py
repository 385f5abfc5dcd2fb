"""From a reply to a typed output, or to the reason why there is none."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from prompt_better.cases import input_key
from prompt_better.cases.identity import fold
from prompt_better.files import explain
from prompt_better.models import Client, Reply
from prompt_better.render import Renderer
from prompt_better.spec import Message, PromptSpec
from prompt_better.spec.values import plain

Outcome = Literal["answered", "invalid", "refused", "overflow", "error"]

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"\A```[a-zA-Z]*(.*)```\Z", re.DOTALL)
_RUNAWAY_SPACES = 50


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    reply: Reply
    output: dict[str, Any] | None = None
    problem: str | None = None


def ask(
    client: Client,
    renderer: Renderer,
    inputs: Mapping[str, Any],
    history: Sequence[Message] = (),
    sample: int = 0,
) -> Answer:
    reply = client.complete(renderer.render(inputs, history), sample)
    spec = renderer.spec
    answer = read_answer(spec, reply)
    if answer.output is None or not any(field.quoted for field in spec.outputs):
        return answer
    source = input_key(spec.read_inputs(inputs), history)
    return Answer("answered", reply, _only_quotes(spec, answer.output, source))


def read_answer(spec: PromptSpec, reply: Reply) -> Answer:
    """A reply counts only if it satisfies the schema. No value is repaired or made up."""
    if reply.ending != "stop" and reply.ending != "length":
        return Answer(reply.ending, reply, problem=reply.text)
    if reply.ending == "length":
        is_runaway = len(reply.text) - len(reply.text.rstrip()) > _RUNAWAY_SPACES
        problem = "ran away on white space" if is_runaway else "was cut off at max_tokens"
        return Answer("invalid", reply, problem=f"the reply {problem}")
    text = json_part(reply.text)
    if not text:
        return Answer("invalid", reply, problem="the reply is empty")
    try:
        output = spec.output_model.model_validate_json(text)
    except ValidationError as error:
        is_prose = error.errors()[0]["type"] == "json_invalid"
        problem = "the reply is not JSON; the server seems not to enforce the schema"
        return Answer("invalid", reply, problem=problem if is_prose else explain(error))
    return Answer("answered", reply, plain(output))


def json_part(reply: str) -> str:
    """The reply without a leading block of thinking, or a code fence around the rest."""
    return _FENCED.sub(r"\1", _THINKING.sub("", reply).strip())


def is_quote(value: str, source: str) -> bool:
    """Whether the value stands in `source`, which is an input key."""
    folded = fold(value)
    return bool(folded) and folded in source


def _only_quotes(spec: PromptSpec, output: dict[str, Any], source: str) -> dict[str, Any]:
    kept = dict(output)
    for name in (field.name for field in spec.outputs if field.quoted):
        if isinstance(output[name], list):
            kept[name] = [item for item in output[name] if is_quote(item, source)]
        elif output[name] is not None and not is_quote(output[name], source):
            kept[name] = None
    return kept
