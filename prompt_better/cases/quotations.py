"""Finding the text of cases in what a teacher or a plug-in wrote."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from prompt_better.cases.case import Case
from prompt_better.cases.identifiers import find_identifiers
from prompt_better.cases.identity import WORD, fold, words_of

# In words. A character of a script without spaces counts as half of one.
RUN, SHORTEST_WHOLE = 5, 3
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。！？]|$)\s*", re.MULTILINE)
_DIGITS = re.compile(r"\d{4}")

Phrase = tuple[str, ...]


class Quotations:
    """A text quotes a case if it has, and the author's own words have not, any of these:

    - five words in a row from a case, or all of a shorter one;
    - an identifier;
    - a name or a number of four digits from a case that has no consent to ship.
    """

    def __init__(self, own_words: str, cases: Sequence[Case], private: Sequence[Case]) -> None:
        self._own, self._cases, self._private = own_words, cases, private

    def found_in(self, text: str, allowed: str = "") -> bool:
        """Whether the text quotes a case, in other words than those of `allowed`."""
        spaced = _spaced(allowed)
        return any(_spaced(text[start:end]) not in spaced for start, end in self._spans(text))

    def removed_from(self, text: str) -> str:
        """The text without the sentences that quote a case."""
        while spans := list(self._spans(text)):
            text = "".join(
                sentence[0]
                for sentence in _SENTENCE.finditer(text)
                if not any(
                    start < sentence.end() and sentence.start() < end for start, end in spans
                )
            ).strip()
        return text

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for _, start, end in find_identifiers(text):
            if text[start:end] not in self._own:
                yield start, end
        matches = list(WORD.finditer(text))
        words = [fold(match[0]) for match in matches]
        for at, match in enumerate(matches):
            if words[at] in self._names and not match[0].islower():
                yield match.span()
            for end in range(at + SHORTEST_WHOLE, min(at + 2 * RUN, len(words)) + 1):
                run = tuple(words[at:end])
                if hash(run) in self._runs and f" {' '.join(run)} " not in self._own_spaced:
                    yield match.start(), matches[end - 1].end()

    @cached_property
    def _own_spaced(self) -> str:
        return _spaced(self._own)

    @cached_property
    def _runs(self) -> set[int]:
        return {hash(run) for text in _texts_of(self._cases) for run in _runs(text)}

    @cached_property
    def _names(self) -> set[str]:
        """Words that only ever have a capital, not just where a sentence starts, and numbers."""
        names, ordinary = set[str](), set(self._own_spaced.split())
        for text in _texts_of(self._private):
            for sentence in _SENTENCE.findall(text):
                words = words_of(sentence)
                ordinary.update(word for word in words if word.islower() and word.isalpha())
                capitals = [word[0].isupper() and len(word) > 1 for word in words]
                names.update(
                    fold(word)
                    for at, word in enumerate(words)
                    if _DIGITS.search(word) or (capitals[at] and (at or capitals[1:2] == [True]))
                )
        return names - ordinary


def _spaced(text: str) -> str:
    return f" {' '.join(words_of(fold(text)))} "


def _runs(text: str) -> Iterator[Phrase]:
    matches = list(WORD.finditer(fold(text)))
    words = tuple(match[0] for match in matches)
    weights = [0.5 if match["unspaced"] else 1 for match in matches]
    if SHORTEST_WHOLE <= sum(weights) < RUN:
        yield words
    end, weight = 0, 0.0
    for start in range(len(words)):
        while end < len(words) and weight < RUN:
            end, weight = end + 1, weight + weights[end]
        if weight >= RUN:
            yield words[start:end]
        weight -= weights[start]


def _texts_of(cases: Iterable[Case]) -> Iterator[str]:
    for case in cases:
        yield from texts_in([[t.content for t in case.turns], case.inputs, case.reference_output])


def texts_in(value: Any) -> Iterator[str]:
    """Each text in some JSON data."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value
