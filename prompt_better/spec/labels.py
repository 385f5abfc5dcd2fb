"""Lists of labels that an author wrote out in words, in place of an `enum`."""

from __future__ import annotations

import re
from functools import lru_cache

_OPEN_ENDED = re.compile(r"such as|e\.g|for example|for instance|\betc\b|\blike\b|\.\.\.|…", re.I)
_LABEL = r"""['"`]?[\w-]+(?: [\w-]+)?['"`]?"""
_ANNOUNCED = re.compile(
    rf"(?:\b(?:one of|either|must be|choose from|allowed values|options)\b[: (]+|[:(] ?)"
    rf"({_LABEL}(?:(?: ?[,|/] ?(?:or )?| or ){_LABEL})+) ?(?:[.)]|$)",
    re.I,
)


@lru_cache(maxsize=1024)
def announced_options(text: str) -> str | None:
    """What reads as a closed list of choices, with no cases to bear it out."""
    is_doubtful = _OPEN_ENDED.search(text) or "and" in text.lower().split()
    listed = None if is_doubtful else _ANNOUNCED.search(text)
    return listed[1] if listed else None
