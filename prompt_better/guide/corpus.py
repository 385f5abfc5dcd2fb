"""The cases as the guide learns from them, and which of their words it may keep."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from prompt_better.cases.identifiers import find_identifiers
from prompt_better.guide.vocabulary import Vocabulary
from prompt_better.guide.words import LONGEST_TEXT, Reading, Traits
from prompt_better.spec.tables import Trait

FEWEST_GROUPS = 3
HIDDEN = "\0"
_SPELLING: tuple[Trait, ...] = ("word", "prefix", "suffix", "class", "size", "again")
_SENTENCE_ENDS = frozenset(".!?。！？")


class Example(NamedTuple):
    """A case, read."""

    reading: Reading
    output: dict[str, Any]
    group: int
    copied: Collection[int] = ()
    """The places of the words that its output copies as a value."""


class Corpus:
    """Examples in which a rare word, a name or an identifier can give rise to no key."""

    def __init__(self, examples: Sequence[Example], vocabulary: Vocabulary) -> None:
        self.examples, self.vocabulary = examples, vocabulary
        self.groups = [example.group for example in examples]
        open_words = [list(self._open_words(example)) for example in examples]
        common = self.count(open_words)
        self.public = [
            _showing(example.reading.traits, [word in common for word in words])
            for example, words in zip(examples, open_words, strict=True)
        ]
        """Each example's traits, with `HIDDEN` for all that spells a word that is not common."""

    def count(self, keys: Iterable[Iterable[str]]) -> dict[str, int]:
        """Given each example's keys, the number of groups with each key that enough groups have."""
        by_group: dict[int, set[str]] = defaultdict(set)
        for group, each in zip(self.groups, keys, strict=True):
            by_group[group].update(each)
        counts = Counter(key for each in by_group.values() for key in each)
        return {key: n for key, n in counts.items() if n >= FEWEST_GROUPS and HIDDEN not in key}

    def shared(self, keys_of: Callable[[Traits], Iterable[str]], most: int) -> dict[str, int]:
        """The keys that may be stored, sorted, each with the number of groups that have it."""
        counts = self.count(map(keys_of, self.public))
        return {k: counts[k] for k in sorted(sorted(counts, key=lambda k: (-counts[k], k))[:most])}

    def _open_words(self, example: Example) -> Iterator[str]:
        """The words of an example, with `HIDDEN` for each that may be a name or an identifier."""
        text, spans, _, traits = example.reading
        words, shapes = traits["word"], traits["shape"]
        identifiers = find_identifiers(text[:LONGEST_TEXT])
        is_title = shapes.count("x") < shapes.count("Xx") + shapes.count("X")
        for at, (word, (start, end)) in enumerate(zip(words, spans, strict=True)):
            has_capital = "X" in shapes[at] and len(word) > 1
            if self.vocabulary.is_ordinary(word):
                needs_capital = is_title or not at or words[at - 1] in _SENTENCE_ENDS
                is_name = has_capital and not needs_capital
            else:
                is_name = has_capital or at in example.copied
            is_secret = any(start < last and first < end for _, first, last in identifiers)
            yield HIDDEN if is_name or is_secret or not word.isprintable() else word


def _showing(traits: Traits, is_shown: Sequence[bool]) -> Traits:
    return dict(traits) | {
        trait: [value if is_shown[at] else HIDDEN for at, value in enumerate(traits[trait])]
        for trait in _SPELLING
    }
