"""The template of `prompt.json`: fixed text, then the part that holds the variables."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_BRACES = re.compile(r"\{\{ *([^{}\n]*?[^{}\s]) *\}\}")
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_LABEL_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
# A line that ends in one of these introduces the next line, so the two stay together.
_INTRODUCERS = tuple(":：>\"'`{[(")


@dataclass(frozen=True)
class Template:
    fixed: str
    """The text before the line that leads to the first variable. The search may edit it."""
    gap: str
    pieces: tuple[str, ...]
    """The rest: literal text at even positions, input names at odd ones."""
    variable_text: str

    @classmethod
    def parse(cls, text: str, inputs: Sequence[str]) -> Template:
        slots = [
            slot
            for slot in _BRACES.finditer(text)
            if slot[1] in inputs or _PLAIN_NAME.fullmatch(slot[1])
        ]
        if not slots:
            return cls(text, "", ("",), "")
        end, start = boundary(text[: slots[0].start()])
        pieces, position = [], start
        for slot in slots:
            pieces += [text[position : slot.start()], slot[1]]
            position = slot.end()
        return cls(text[:end], text[end:start], (*pieces, text[position:]), text[start:])

    @property
    def placeholders(self) -> tuple[str, ...]:
        return self.pieces[1::2]

    def fill(self, values: Mapping[str, str], *, with_fixed: bool) -> str:
        """Substitute in one pass, then append each unmentioned value under its label."""
        text = "".join(values.get(p, "") if i % 2 else p for i, p in enumerate(self.pieces))
        if with_fixed:
            text = self.fixed + self.gap + text
        unmentioned = sorted(values.keys() - set(self.placeholders))
        blocks = [f"{label(name)}:\n{values[name]}" for name in unmentioned]
        return "\n\n".join([text, *blocks] if text else blocks)

    def with_fixed(self, fixed: str, inputs: Sequence[str]) -> str:
        """The whole template with other fixed text, which cannot add or move a variable."""
        if self.variable_text:
            fixed = fixed.replace(self.gap + self.variable_text, "")
        while (rewritten := Template.parse(fixed, inputs)).placeholders:
            fixed = rewritten.fixed + rewritten.gap + "".join(rewritten.pieces)
        return "\n\n".join(part for part in (fixed.strip(), self.variable_text) if part)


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
