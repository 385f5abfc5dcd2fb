"""From a reply to a typed output, or to the reason why there is none."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError
from pydantic_core import from_json

from prompt_better.cases import input_key
from prompt_better.cases.identity import fold
from prompt_better.errors import InputError
from prompt_better.files import explain
from prompt_better.models import Client, Reply
from prompt_better.render import Renderer
from prompt_better.spec import Message, PromptSpec
from prompt_better.spec.values import Record, plain, projected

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
    value: Any = None
    """The output as an app gets it."""


def ask(
    client: Client,
    renderer: Renderer,
    inputs: Mapping[str, Any],
    history: Sequence[Message] = (),
    sample: int = 0,
) -> Answer:
    reply = client.complete(renderer.render(inputs, history), sample)
    return read_answer(renderer.spec, reply, inputs, history)


def read_answer(
    spec: PromptSpec,
    reply: Reply,
    inputs: Mapping[str, Any] | None = None,
    history: Sequence[Message] = (),
) -> Answer:
    """A reply counts only if it satisfies the schema. No value is repaired or made up."""
    if reply.ending != "stop" and reply.ending != "length":
        return Answer(reply.ending, reply, problem=reply.text)
    if reply.ending == "length":
        is_runaway = len(reply.text) - len(reply.text.rstrip()) > _RUNAWAY_SPACES
        problem = "ran away on white space" if is_runaway else "was cut off at max_tokens"
        return Answer("invalid", reply, problem=f"the reply {problem}")
    is_prose = spec.is_bare and spec.contract is not None and spec.contract.kind == "text"
    text = _THINKING.sub("", reply.text).strip() if is_prose else json_part(reply.text)
    if not text:
        return Answer("invalid", reply, problem="the reply is empty")
    try:
        data = _by_field(spec, text if is_prose else _parsed(text))
        known = projected(spec.outputs, data) if spec.contract else data
        checked = spec.output_model.model_validate_json(json.dumps(known))
        output = plain(checked)
        dropped = {} if inputs is None else _unquoted(spec, output, inputs, history)
        value = Record(checked.model_dump(by_alias=True) | dropped)
        if spec.contract:
            value = spec.contract.value(data | dropped, spec.outputs, value)
    except ValidationError as error:
        return Answer("invalid", reply, problem=explain(error))
    except InputError as error:
        return Answer("invalid", reply, problem=str(error))
    return Answer("answered", reply, output | dropped, value=value)


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        raise InputError(
            "the reply is not JSON; the server seems not to enforce the schema"
        ) from None


def _by_field(spec: PromptSpec, reply: Any) -> Any:
    return spec.contract.by_field(reply, spec.outputs) if spec.contract else reply


def json_part(reply: str) -> str:
    """The reply without a leading block of thinking, or a code fence around the rest."""
    return _FENCED.sub(r"\1", _THINKING.sub("", reply).strip())


def is_quote(value: str, source: str) -> bool:
    """Whether the value stands in `source`, which is an input key."""
    folded = fold(value)
    return bool(folded) and folded in source


def _unquoted(
    spec: PromptSpec, output: dict[str, Any], inputs: Mapping[str, Any], history: Sequence[Message]
) -> dict[str, Any]:
    """Each output marked `quoted`, less what is not in the inputs."""
    names = [field.name for field in spec.outputs if field.quoted]
    source = input_key(spec.read_inputs(inputs), history) if names else ""
    kept: dict[str, Any] = {}
    for name in names:
        if isinstance(output[name], list):
            kept[name] = [item for item in output[name] if is_quote(item, source)]
        elif output[name] is not None and not is_quote(output[name], source):
            kept[name] = None
    return kept
