"""Cases that share their inputs, or nearly do."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from prompt_better.cases.case import Case
from prompt_better.cases.identity import words_of

_GROUPS_NAMED = _CASES_NAMED = 3
_REPLY_PREFIX = re.compile(r"^(?:\W*(?:re|fwd?|aw|wg|tr|rv|sv|vs|enc)\W*[:：])+", re.MULTILINE)
_NUMBER = re.compile(r"\d+")
_SIMILAR = 0.7
# A pair of words that more texts share is a template's or the language's, and shows no copying.
_MOST_HOLDERS = 12
# A text is a quotation inside a longer one if it has this many word pairs, or half of all.
_LONG_QUOTE, _SHORTEST_QUOTE = 8, 3


def near_duplicate_groups(keys: Sequence[str], answers: Sequence[str] | None = None) -> list[int]:
    """A number for each input key, which its near-duplicates share. The time is linear.

    Texts are near-duplicates if they differ only in numbers, punctuation or a `Re:`, if one
    quotes the other whole, or if they share most of their pairs of adjacent words. With
    `answers`, a difference that changes the answer makes a text a case of its own.
    """
    texts = [_REPLY_PREFIX.sub("", key) for key in keys]
    wordings = [tuple(words_of(_NUMBER.sub("0", text))) or (text,) for text in texts]
    tallies: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for wording, answer in zip(wordings, answers or (), strict=False):
        tallies[wording][answer] += 1
    forms = {wording for wording, tally in tallies.items() if _is_form(tally)}
    wordings = [
        (" ".join(words_of(text)), "") if wording in forms else wording
        for text, wording in zip(texts, wordings, strict=True)
    ]
    numbers = {wording: number for number, wording in enumerate(dict.fromkeys(wordings))}
    given = [tallies.get(wording, Counter()).keys() for wording in numbers]
    links = (
        (first, second)
        for first, second in _similar_pairs([set(pairwise(w)) for w in numbers])
        if answers is None or given[first] & given[second]
    )
    groups = connected(len(numbers), links)
    return [groups[numbers[wording]] for wording in wordings]


def _is_form(answers: Counter[str]) -> bool:
    """Whether texts that differ only in numbers are a form, whose numbers decide the answer."""
    dissent = answers.total() - max(answers.values())
    return dissent > (answers.total() // 4 if answers.total() <= _MOST_HOLDERS else 0)


def connected(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each of `count` items, the first item that a chain of links joins it to."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = item = parents[parents[item]]
        return item

    for pair in links:
        first, second = sorted(map(root, pair))
        parents[second] = first
    return list(map(root, range(count)))


def _similar_pairs(texts: Sequence[set[tuple[str, str]]]) -> Iterator[tuple[int, int]]:
    holders = Counter(pair for text in texts for pair in text)
    rare = [{pair for pair in text if holders[pair] <= _MOST_HOLDERS} for text in texts]
    index: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at in sorted(range(len(texts)), key=lambda at: len(texts[at])):
        text = texts[at]
        hits = Counter(other for pair in text for other in index.get(pair, ()))
        for other, shared_rare in hits.items():
            shorter = texts[other]
            if 2 * shared_rare < len(rare[other]):
                continue
            shared = len(shorter & text)
            is_quoted = (
                shared == len(shorter) >= min(_LONG_QUOTE, max(_SHORTEST_QUOTE, len(text) / 2))
            )
            if is_quoted or (rare[other] and shared >= _SIMILAR * len(shorter | text)):
                yield other, at
        # A text with no rare pair is still found where it is quoted whole.
        for pair in rare[at] or sorted(text, key=lambda pair: (holders[pair], pair))[:1]:
            if len(index[pair]) < _MOST_HOLDERS:
                index[pair].append(at)


def describe_duplicates(cases: Sequence[Case]) -> list[str]:
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.key].append(case)
    agreeing, conflicting = [], []
    for first, *rest in groups.values():
        if others := [case for case in rest if case.reference_output != first.reference_output]:
            conflicting.append([first, *others])
        elif rest:
            agreeing.append([first, *rest])
    kinds = {
        "Duplicate cases, each of which is counted": agreeing,
        "Conflicting labels for the same input, which no prompt can all get right": conflicting,
    }
    return [f"{kind}: {_named(found)}." for kind, found in kinds.items() if found]


def _named(groups: list[list[Case]]) -> str:
    named = [" and ".join(case.example_id for case in group[:_CASES_NAMED]) for group in groups]
    more = f"; {len(named) - _GROUPS_NAMED} more" if len(named) > _GROUPS_NAMED else ""
    return "; ".join(named[:_GROUPS_NAMED]) + more
