"""The one place where messages are built."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from prompt_better.cases import input_key
from prompt_better.cases.split import facet
from prompt_better.render.guide import field_guide
from prompt_better.render.request import ChatMessage, Request
from prompt_better.spec import Demo, Message, PromptSpec
from prompt_better.spec.values import to_json, to_text

if TYPE_CHECKING:
    from prompt_better.render.nearest import NearestIndex


@dataclass(frozen=True)
class RenderedDemo:
    key: str
    output: dict[str, Any]
    messages: list[ChatMessage]


class Renderer:
    """Does a spec's fixed work once. Fixed text comes first, so that prefix caches hit."""

    def __init__(self, spec: PromptSpec) -> None:
        self.spec = spec
        self.schema = spec.to_json_schema()
        parts = [
            spec.template.fixed if spec.layout.instructions == "system" else "",
            field_guide(spec.outputs) if spec.layout.describe_fields else "",
        ]
        self.system = "\n\n".join(part for part in parts if part.strip())
        self.fixed = [self.render_demo(demo) for demo in spec.demos.fixed]
        self.pool = [self.render_demo(demo) for demo in spec.demos.pool]

    def render(self, inputs: Mapping[str, Any], history: Sequence[Message] = ()) -> Request:
        typed = self.spec.read_inputs(inputs)
        messages = [_turn("system", self.system)] if self.system else []
        for demo in self.demos_for(input_key(typed, history)):
            messages += demo.messages
        messages += [_turn(turn.role, turn.content) for turn in history]
        if text := self._user_text(typed):
            messages.append(_turn("user", text))
        elif not history or history[-1].role != "user":
            # With no inputs to send, the fixed text is itself the question.
            messages.append(_turn("user", self.spec.template.fixed))
        return Request(messages, self.schema, self.spec.config)

    def demos_for(self, key: str) -> list[RenderedDemo]:
        """The demos for an input. One with that same input would give the answer away."""
        chosen = [demo for demo in self.fixed if demo.key != key]
        if self.pool:
            best = self.index.nearest(key, self.spec.demos.nearest, self.spec.demos.vote)
            chosen += [self.pool[at] for at in reversed(best)]
        return chosen

    @cached_property
    def facets(self) -> list[list[str]]:
        """For each demo of the pool, the kind of answer that it has in each scored output."""
        fields = self.spec.scored_outputs
        return [[facet(f, demo.output[f.name]) for f in fields] for demo in self.pool]

    @cached_property
    def index(self) -> NearestIndex:
        from prompt_better.render.nearest import NearestIndex  # NumPy is slow to import.

        return NearestIndex([demo.key for demo in self.pool], self.facets)

    def render_demo(self, demo: Demo) -> RenderedDemo:
        inputs = self.spec.read_inputs(demo.inputs)
        output = self.spec.read_reference(demo.output)
        messages = [_turn(t.role, t.content) for t in demo.history if t.role != "system"]
        if text := self._user_text(inputs):
            messages.append(_turn("user", text))
        messages.append(_turn("assistant", to_json(output)))
        return RenderedDemo(input_key(inputs, demo.history), output, messages)

    def _user_text(self, inputs: Mapping[str, Any]) -> str:
        texts = {name: to_text(value) for name, value in inputs.items()}
        return self.spec.template.fill(texts, with_fixed=self.spec.layout.instructions == "user")


def _turn(role: str, content: str) -> ChatMessage:
    return {"role": role, "content": content}
