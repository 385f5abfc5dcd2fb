"""Users' text as string literals and comments that stay text."""

from __future__ import annotations

from collections.abc import Callable

_SHORT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def escape_unprintable(text: str, escape: Callable[[str], str]) -> str:
    """Controls, line separators and direction marks would break or disguise a source line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else escape(each) for each in text)


def quoted(text: str, escape: Callable[[str], str]) -> str:
    """A literal with C's short escapes, and `escape` for what else cannot be printed."""
    return '"' + escape_unprintable(text.translate(_SHORT_ESCAPES), escape) + '"'


def one_line(text: str) -> str:
    """Text for a line comment."""
    return " ".join(escape_unprintable(text, lambda _: " ").split())
