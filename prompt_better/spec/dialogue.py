"""The messages that an author wrote, as `*.prompt.toml` and `*.yaml` keep them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from prompt_better.errors import TemplateError
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.template import boundary

if TYPE_CHECKING:
    from prompt_better.spec.json_schema import AuthoredSchema

Fill = Callable[[Mapping[str, Any]], str]
Place = Literal["system", "user"]


class Turn(NamedTuple):
    role: str
    template: str


class Dialect(Protocol):
    """A template language, together with the inputs that one prompt declares."""

    @property
    def format(self) -> Literal["toml", "yaml"]: ...

    @property
    def fields(self) -> list[PromptFieldSpec]:
        """The declared inputs."""

    @property
    def included_files(self) -> Mapping[Path, object]:
        """The stamp of each other file that the templates have read."""

    @property
    def dependencies(self) -> Mapping[str, str]:
        """The text of each file that is included by a literal name."""

    @property
    def schema(self) -> AuthoredSchema | None:
        """Of the inputs, where they are declared by one."""

    def bind(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values as templates see them: checked, typed and with defaults filled in."""

    def names(self, template: str) -> frozenset[str]:
        """The inputs that a template uses. Raises `TemplateError` if it is broken."""

    def first_tag(self, template: str) -> int | None:
        """Where plain text ends."""

    def literal(self, text: str) -> str:
        """The text with no tag left in it."""

    def compile(self, template: str) -> Fill: ...

    def identity(self) -> dict[str, Any]:
        """What a fingerprint holds beside the messages and the output."""


@dataclass(frozen=True)
class Dialogue:
    """The fixed text opens the system message, or else the only message."""

    turns: tuple[Turn, ...]
    dialect: Dialect

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        names: set[str] = set()
        for index, turn in enumerate(self.turns):
            try:
                names |= self.dialect.names(turn.template)
            except TemplateError as error:
                raise TemplateError(f"{self.describe(index)}, {error}", error.rule) from error
        return tuple(sorted(names))

    def describe(self, index: int) -> str:
        role = self.turns[index].role
        is_alone = sum(turn.role == role for turn in self.turns) == 1
        return f"the {role} message" if is_alone else f"message {index + 1}"

    @property
    def text(self) -> str:
        return "\n\n".join(turn.template for turn in self.turns)

    @property
    def home(self) -> Place:
        """Where the author put the fixed text."""
        return "user" if [turn.role for turn in self.turns] == ["user"] else "system"

    @cached_property
    def _parts(self) -> tuple[str, str, str, tuple[Turn, ...]]:
        """The fixed text, the gap after it, the rest of its message, and the other messages."""
        if self.turns[0].role != self.home:
            return "", "", "", self.turns
        text = self.turns[0].template
        tag = self.dialect.first_tag(text)
        end, start = (len(text.rstrip()), len(text)) if tag is None else boundary(text[:tag])
        return text[:end], text[end:start], text[start:], self.turns[1:]

    @property
    def fixed(self) -> str:
        return self._parts[0]

    @property
    def variable_text(self) -> str:
        _, _, rest, others = self._parts
        return _joined(rest, *(turn.template for turn in others))

    def with_fixed(self, text: str) -> Dialogue:
        """Other fixed text, which cannot add or move a variable."""
        fixed, gap, rest, others = self._parts
        if self.dialect.first_tag(self.variable_text) is not None:
            text = text.replace(self.variable_text, "")
        text = self.dialect.literal(text).strip()
        opening = text + gap + rest if fixed and text else _joined(text, rest)
        turns = (Turn(self.home, opening), *others) if opening else others
        return Dialogue(turns or self.turns, self.dialect)

    def arranged(self, place: Place) -> tuple[list[Turn], list[Turn]]:
        """With the fixed text in `place`: the messages before the demos, and those after."""
        turns = self._moved(place)
        asking = [at for at, turn in enumerate(turns) if turn.role == "user"]
        varying = [at for at in asking if self.dialect.names(turns[at].template)]
        start = (varying or asking[-1:] or [len(turns)])[0]
        return turns[:start], turns[start:]

    def _moved(self, place: Place) -> list[Turn]:
        fixed, _, rest, others = self._parts
        if place == self.home or not fixed:
            return list(self.turns)
        if place == "system":
            return [Turn("system", fixed), Turn("user", rest)] if rest else list(self.turns)
        turns = [Turn("system", rest), *others] if rest else list(others)
        last = max((at for at, turn in enumerate(turns) if turn.role == "user"), default=None)
        if last is None:
            return [*turns, Turn("user", fixed)]
        turns[last] = Turn("user", _joined(fixed, turns[last].template))
        return turns


def _joined(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
