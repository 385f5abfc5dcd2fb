"""The one place where messages are built."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from prompt_better.cases import input_key
from prompt_better.cases.split import facet
from prompt_better.render.request import ChatMessage, Request
from prompt_better.render.wording import turn, wording_of
from prompt_better.spec import Demo, Message, PromptSpec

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
        self.schema = spec.response_schema()
        self._wording = wording_of(spec)
        self.system = self._wording.system
        """The part of the system message that is the same for all inputs."""
        self.fixed = [self.render_demo(demo) for demo in spec.demos.fixed]
        self.pool = [self.render_demo(demo) for demo in spec.demos.pool]

    def render(self, inputs: Mapping[str, Any], history: Sequence[Message] = ()) -> Request:
        return Request(self.messages(inputs, history), self.schema, self.spec.config)

    def messages(self, inputs: Mapping[str, Any], history: Sequence[Message]) -> list[ChatMessage]:
        messages, question = self._wording.write(inputs)
        if self.fixed or self.pool:
            for demo in self.demos_for(input_key(self.spec.read_inputs(inputs), history)):
                messages += demo.messages
        if history:
            messages += [turn(earlier.role, earlier.content) for earlier in history]
        if question or not history or history[-1].role != "user":
            messages += question or self._wording.last_resort
        return messages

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
        from prompt_better.render.nearest import index_of  # NumPy is slow to import.

        return index_of(tuple(demo.key for demo in self.pool), tuple(map(tuple, self.facets)))

    def render_demo(self, demo: Demo) -> RenderedDemo:
        inputs = self.spec.read_inputs(demo.inputs)
        output = self.spec.read_reference(demo.output)
        messages = [turn(t.role, t.content) for t in demo.history] + self._wording.write(inputs)[1]
        messages = [message for message in messages if message["role"] != "system"]
        messages.append(turn("assistant", self.spec.reply_text(output)))
        return RenderedDemo(input_key(inputs, demo.history), output, messages)
