"""A prompt's text and inputs, whichever language they were written in."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from prompt_better.errors import InputError
from prompt_better.files import digest
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.parts import Layout
from prompt_better.spec.tree import Block, Fill, Node, filler
from prompt_better.spec.values import build_model, checked, refuse_misspelling, to_text

if TYPE_CHECKING:
    from prompt_better.spec.json_schema import AuthoredSchema
    from prompt_better.spec.model import PromptSpec

_BRACES = re.compile(r"\{\{ *([^{}\n]*?[^{}\s]) *\}\}")
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_LABEL_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
# A line that ends in one of these introduces the next line, so the two stay together.
_INTRODUCERS = tuple(":：>\"'`{[(")


class Turn(NamedTuple):
    """A message as its author wrote it."""

    role: str
    template: str


@dataclass(frozen=True)
class Script:
    """The messages of a request, as trees. The demos and the history go between the two lists."""

    opening: list[tuple[str, Block]]
    question: list[tuple[str, Block]]
    reply_format: str = ""
    """Text that ends the system message."""
    fallback: str | None = None
    """The last turn if the question comes out empty, unless the history ends with the user's."""
    keeps_spaces: bool = False
    """Whether a message of nothing but white space is sent."""


class Template(ABC):
    """What the rest of the package may know of a template. A language's rules are attributes."""

    turns: tuple[Turn, ...]
    fixed: str
    """The text before the line that leads to the first variable. The search may edit it."""
    variable_text: str
    layout = Layout()
    """The one that sends the text as it was written."""
    input_schema: AuthoredSchema | None = None
    includes: Mapping[str, str] = {}
    """The text of each file that is included by a literal name."""
    included_files: Mapping[Path, object] = {}
    has_roles = True
    appends_unused_inputs = refuses_unknown_inputs = keeps_datetimes_as_text = False
    is_for_device = False

    @property
    def text(self) -> str:
        return "\n\n".join(turn.template for turn in self.turns)

    def describe(self, index: int) -> str:
        """How a message names one of the turns."""
        role = self.turns[index].role
        is_alone = sum(turn.role == role for turn in self.turns) == 1
        return f"the {role} message" if is_alone else f"message {index + 1}"

    @property
    @abstractmethod
    def placeholders(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def inputs(self) -> list[PromptFieldSpec]:
        """The declared inputs, and those that the placeholders imply."""

    @abstractmethod
    def bind(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values as the tree sees them: checked, typed and with defaults filled in."""

    def read(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The same as JSON data, in declared order."""
        return self.bind(values)

    def from_text(self, name: str, text: str) -> Any:
        """A cell of a table or a `--set` value, in a form that `bind` takes."""
        return text

    def default_of(self, field: PromptFieldSpec) -> Any:
        return field.default

    @abstractmethod
    def with_fixed(self, text: str) -> Template:
        """The template with other fixed text, which cannot add or move a variable."""

    @abstractmethod
    def with_turns(self, turns: Sequence[Turn]) -> Template: ...

    @abstractmethod
    def script(self, layout: Layout, reply_format: str) -> Script: ...

    @abstractmethod
    def whole(self) -> list[Block]:
        """Each turn as it was written."""

    @abstractmethod
    def fingerprint(self, spec: PromptSpec) -> str: ...

    def check(self, spec: PromptSpec) -> None:  # noqa: B027
        """Raise for a fault that loading lets pass."""

    def fill(self, values: Mapping[str, Any]) -> str:
        """The whole template and its inputs as one text."""
        bound = self.bind(values)
        texts = (fill(bound) for fill in self._fills)
        return paragraphs(*(text for text in texts if text.strip() or not self.has_roles))

    @cached_property
    def _fills(self) -> list[Fill]:
        return [*map(filler, self.whole())]


class PlainTemplate(Template):
    """One text with `{{name}}` for each input. It is a prompt's own kind of template."""

    has_roles, appends_unused_inputs, is_for_device = False, True, True

    def __init__(self, text: str, declared: Sequence[PromptFieldSpec]) -> None:
        self.turns, self._declared = (Turn("prompt", text),), declared
        names = [field.name for field in declared]
        slots = [s for s in _BRACES.finditer(text) if s[1] in names or _PLAIN_NAME.fullmatch(s[1])]
        end, start = boundary(text[: slots[0].start()]) if slots else (len(text), len(text))
        self.fixed, self._gap, self.variable_text = text[:end], text[end:start], text[start:]
        self._pieces: list[str] = []  # Literal text at even positions, and names at odd ones.
        for slot in slots:
            self._pieces += [text[start : slot.start()], slot[1]]
            start = slot.end()
        self._pieces.append(text[start:])
        self._models: dict[str, type[BaseModel]] = {}

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        return tuple(self._pieces[1::2])

    @cached_property
    def inputs(self) -> list[PromptFieldSpec]:
        implied = sorted(set(self.placeholders) - {field.name for field in self._declared})
        return [*self._declared, *(PromptFieldSpec(name=name, desc="") for name in implied)]

    def bind(self, values: Mapping[str, Any]) -> dict[str, Any]:
        typed = {}
        for field in self.inputs:
            value = values.get(field.name)
            if value is None or (value == "" and field.type != "string"):
                value = field.default
            if value is not None:
                typed[field.name] = self._typed(field, value)
        for field in self.inputs:
            if values.get(field.name) is not None:
                continue
            refuse_misspelling("input", field.name, values.keys() - {f.name for f in self.inputs})
            is_needed = field.name in self.placeholders or not typed
            if is_needed and field.name not in typed and not field.optional:
                raise InputError(
                    f'the input "{field.name}" is missing. Give it, or declare it in '
                    'instructions.context as "optional" or with a "default".'
                )
        return typed

    def default_of(self, field: PromptFieldSpec) -> Any:
        return self._typed(field, field.default)

    def with_fixed(self, text: str) -> Template:
        if self.variable_text:
            text = text.replace(self._gap + self.variable_text, "")
        while (rewritten := PlainTemplate(text, self.inputs)).placeholders:
            text = rewritten.fixed + rewritten._gap + "".join(rewritten._pieces)
        return PlainTemplate(paragraphs(text.strip(), self.variable_text), self._declared)

    def with_turns(self, turns: Sequence[Turn]) -> Template:
        return PlainTemplate(turns[0].template, self._declared)

    def script(self, layout: Layout, reply_format: str) -> Script:
        is_in_turn = layout.instructions == "user"
        parts = ("" if is_in_turn else self.fixed, reply_format)
        system = paragraphs(*(part for part in parts if part.strip()))
        opening = [("system", [["text", system]])] if system else []
        question = [("user", self._block(with_fixed=is_in_turn))]
        return Script(opening, question, fallback=self.fixed, keeps_spaces=True)

    def whole(self) -> list[Block]:
        return [self._block(with_fixed=True)]

    def fingerprint(self, spec: PromptSpec) -> str:
        return digest(spec.model_dump(mode="json", exclude={"metadata", *(spec.model_extra or ())}))

    def pieces(self, *, with_fixed: bool) -> list[str]:
        """Literal text at even positions, and the names of inputs at odd ones."""
        first, *rest = self._pieces
        return [self.fixed + self._gap + first if with_fixed else first, *rest]

    @property
    def unmentioned(self) -> list[str]:
        """The inputs that are appended, each under its label."""
        return sorted({field.name for field in self.inputs} - set(self.placeholders))

    def _block(self, *, with_fixed: bool) -> Block:
        pieces = enumerate(self.pieces(with_fixed=with_fixed))
        parts = [["data", ["name", p]] if at % 2 else ["const", p] for at, p in pieces if p]
        if not self.unmentioned:
            return [["text", part[1]] if part[0] == "const" else ["print", part] for part in parts]
        written = ["concat", ["const", ""], *parts]
        return [["print", ["paragraphs", written, *map(_appended, self.unmentioned)]]]

    def _typed(self, field: PromptFieldSpec, value: Any) -> Any:
        if field.type == "string" and not field.enum:
            return to_text(value)
        if field.is_array and isinstance(value, str) and not value.lstrip().startswith("["):
            return value  # A list that its author already wrote out as text.
        if field.name not in self._models:
            self._models[field.name] = build_model("Input", [field], strict=False)
        return checked(self._models[field.name], {field.name: value}, "inputs")[field.name]


def _appended(name: str) -> Node:
    labelled = ["concat", ["const", f"{label(name)}:\n"], ["data", ["name", name]]]
    return ["if", ["is defined", ["name", name]], labelled, ["const", ""]]


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def label(name: str) -> str:
    """`appVersion` and `app_version` give `App Version`."""
    words = _LABEL_WORDS.findall(name) if name.isascii() else name.replace("_", " ").split()
    return " ".join(word.capitalize() for word in words or [name])


def boundary(before: str) -> tuple[int, int]:
    """Where the fixed text ends and where the variable part starts."""
    for gap in reversed(list(re.finditer(r"(?:[ \t\r]*\n)+", before))):
        if not before.endswith(_INTRODUCERS, 0, gap.start()):
            return gap.start(), gap.end()
    return 0, 0
