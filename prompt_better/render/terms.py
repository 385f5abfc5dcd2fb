"""The terms by which inputs are compared. `docs/requests.md` defines them for other languages."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise

import regex

# From U+2E80 up are the scripts written without spaces, where each character is a word.
_WORDS = regex.compile(
    r"(\p{Nd}+)|[[\p{L}\p{M}]--[\u2e80-\U0010ffff]]+|[^\p{Z}\p{Cc}]", flags=regex.VERSION1
)
_GRAM = 4


def terms(folded: str) -> list[str]:
    """Each word's character 4-grams and each pair of adjacent words, once, in order."""
    words = ["0" if match[1] else match[0] for match in _WORDS.finditer(folded)]
    found = [gram for word in words for gram in _grams(word)]
    found += [f"{first}\n{second}" for first, second in pairwise(["", *words])]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=1 << 16)
def _grams(word: str) -> tuple[str, ...]:
    padded = f" {word} "
    return tuple(padded[at : at + _GRAM] for at in range(max(1, len(padded) - _GRAM + 1)))
