"""Spotting text that was lifted from a case."""

from __future__ import annotations

from collections.abc import Iterable

import regex

from prompt_better.cases import Case
from prompt_better.cases.identity import fold

RUN = 5
_WORDS = regex.compile(r"\p{Han}{1,2}|\w+")


def quotes_a_case(text: str, original: str, cases: Iterable[Case]) -> bool:
    """Whether `text` has five words in a row, or all of a short case, that `original` has not."""
    new, old = _spaced(text), _spaced(original)
    for case in cases:
        words = _WORDS.findall(case.key)
        for start in range(max(1, len(words) - RUN + 1) if len(words) >= 3 else 0):
            run = f" {' '.join(words[start : start + RUN])} "
            if run in new and run not in old:
                return True
    return False


def _spaced(text: str) -> str:
    return f" {' '.join(_WORDS.findall(fold(text)))} "
