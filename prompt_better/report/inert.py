"""Users' text must not steer the terminal."""

from __future__ import annotations

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def inert(text: str) -> str:
    """Control characters spelled out as JSON spells them."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
