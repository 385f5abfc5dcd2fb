"""Lists of labels that an author wrote out in words, in place of an `enum`."""

from __future__ import annotations

import re
from functools import lru_cache

_OPEN_ENDED = re.compile(r"such as|e\.g|for example|for instance|\betc\b|\blike\b|\.\.\.|…", re.I)
_CLAUSES = re.compile(r"[:;()\[\]\n]|\.(?=\s|$)")
_SEPARATORS = re.compile(r"\s*[,|/]\s*(?:(?:or|and)\s+)?|\s+or\s+")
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


def listed_options(text: str, labels: set[str]) -> list[str] | None:
    """The closed list in `text` that holds every label, with the options that no case has."""
    if _OPEN_ENDED.search(text):
        return None
    longest = max(len(label.split()) for label in labels)
    for clause in _CLAUSES.split(text):
        first, *rest = (item.strip(" '\"`") for item in _SEPARATORS.split(clause.strip()))
        # The first item still carries the words that led up to the list.
        endings = [label for label in labels if re.search(rf"(?<!\w){re.escape(label)}$", first)]
        options = list(dict.fromkeys([max(endings, key=len, default=first), *rest]))
        is_tidy = all(0 < len(option.split()) <= longest for option in options)
        if is_tidy and labels <= set(options):
            return options
    return None
