"""The messages around the demos: those that open a request, and those that ask."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from prompt_better.render.guide import reply_guide
from prompt_better.render.request import ChatMessage
from prompt_better.spec import PromptSpec
from prompt_better.spec.dialogue import Dialogue, Fill, Turn
from prompt_better.spec.template import Template
from prompt_better.spec.values import to_text

Messages = list[ChatMessage]
# A message that uses no input is written out once.
_Step = tuple[str, str | Fill]


def wording_of(spec: PromptSpec) -> TemplateWording | DialogueWording:
    template = spec.template
    guide = reply_guide(spec) if spec.layout.describe_fields else ""
    if isinstance(template, Dialogue):
        return DialogueWording(spec, template, guide)
    return TemplateWording(spec, template, guide)


class TemplateWording:
    """`prompt.json`: the fixed text and the guide, then the rest of the template."""

    def __init__(self, spec: PromptSpec, template: Template, guide: str) -> None:
        self._spec, self._template = spec, template
        self._in_each_turn = spec.layout.instructions == "user"
        self.system = _joined("" if self._in_each_turn else template.fixed, guide)
        self.last_resort = [turn("user", template.fixed)]
        """With no inputs to send, the fixed text is itself the question."""

    def write(self, inputs: Mapping[str, Any]) -> tuple[Messages, Messages]:
        texts = {name: to_text(value) for name, value in self._spec.read_inputs(inputs).items()}
        text = self._template.fill(texts, with_fixed=self._in_each_turn)
        opening = [turn("system", self.system)] if self.system else []
        return opening, [turn("user", text)] if text else []


class DialogueWording:
    """TOML and YAML: the author's own messages, with the guide after the system text."""

    last_resort: Messages = []

    def __init__(self, spec: PromptSpec, dialogue: Dialogue, guide: str) -> None:
        self._dialect, self._guide = dialogue.dialect, guide
        opening, question = dialogue.arranged(spec.layout.instructions)
        self._opening, self._question = self._steps(opening), self._steps(question)
        is_in_system = any(
            role == "system" and text.startswith(dialogue.fixed) for role, text in opening[:1]
        )
        self.system = _joined(dialogue.fixed if is_in_system else "", guide)

    def write(self, inputs: Mapping[str, Any]) -> tuple[Messages, Messages]:
        values = self._dialect.bind(inputs)
        opening = _filled(self._opening, values)
        if self._guide and opening and opening[0]["role"] == "system":
            opening[0]["content"] = f"{opening[0]['content'].rstrip()}\n\n{self._guide}"
        elif self._guide:
            opening.insert(0, turn("system", self._guide))
        return opening, _filled(self._question, values)

    def _steps(self, turns: Sequence[Turn]) -> list[_Step]:
        steps: list[_Step] = []
        for role, template in turns:
            fill = self._dialect.compile(template)
            steps.append((role, fill({}) if self._dialect.first_tag(template) is None else fill))
        return steps


def _filled(steps: Sequence[_Step], values: Mapping[str, Any]) -> Messages:
    messages = []
    for role, step in steps:
        text = step if isinstance(step, str) else step(values)
        if text and not text.isspace():
            messages.append({"role": role, "content": text})
    return messages


def turn(role: str, content: str) -> ChatMessage:
    return {"role": role, "content": content}


def _joined(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part.strip())
