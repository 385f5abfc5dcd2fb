"""A template as a tree of parts, which each language's runtime fills in.

{"text": T}                  literal text
{"input": NAME}              an input's value as text, or nothing if it has none
{"given": NAME, "parts": P}  P, if the input has a value
{"blocks": [P, ...]}         those that are not empty, joined by blank lines
"""

from __future__ import annotations

from typing import Any

from prompt_better.spec import PromptSpec
from prompt_better.spec.template import Template, label

Part = dict[str, Any]


def turn_parts(spec: PromptSpec, *, with_fixed: bool) -> list[Part]:
    template = spec.template
    if not isinstance(template, Template):
        return []  # Its messages are in the definition's `dialogue`.
    first, *rest = template.pieces
    pieces = [template.fixed + template.gap + first if with_fixed else first, *rest]
    written = [{"input" if at % 2 else "text": piece} for at, piece in enumerate(pieces) if piece]
    unmentioned = sorted({field.name for field in spec.inputs} - set(template.placeholders))
    appended = [
        [{"given": name, "parts": [{"text": f"{label(name)}:\n"}, {"input": name}]}]
        for name in unmentioned
    ]
    return [{"blocks": [written, *appended]}] if appended else written
