"""Users' text as string literals and comments that stay text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence

_SHORT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def escape_unprintable(text: str, escape: Callable[[str], str]) -> str:
    """Controls, line separators and direction marks would break or disguise a source line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else escape(each) for each in text)


def quoted(text: str, escape: Callable[[str], str]) -> str:
    """A literal with C's short escapes, and `escape` for what else cannot be printed."""
    return '"' + escape_unprintable(text.translate(_SHORT_ESCAPES), escape) + '"'


def json_escape(character: str) -> str:
    return json.dumps(character)[1:-1] if character > "~" else f"\\u{ord(character):04x}"


def raw_json(lines: Sequence[str], special: str, indent: str) -> str:
    """JSON for a raw literal. JSON's own escapes hide what would end it, or interpolate."""
    escapes = {ord(character): json_escape(character) for character in special}
    return "\n".join(indent + line for line in lines).translate(escapes)


def block_comment(text: str) -> str:
    """Text that neither ends a block comment nor opens one inside it."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)", " ", one_line(text))


def one_line(text: str) -> str:
    """Text for a line comment."""
    return " ".join(escape_unprintable(text, lambda _: " ").split())
