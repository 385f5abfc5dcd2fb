"""Replacing the identifiers in a case with made-up ones of the same shape."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from random import Random
from string import ascii_lowercase
from typing import Any

from prompt_better.cases.identifiers import (
    BANK,
    CARD,
    EMAIL,
    KEY,
    PHONE,
    Identifier,
    core_of,
    country_code_of,
    fold_signs,
    group_spellings,
    passes_checksum,
    pattern_of,
    scan_text,
)
from prompt_better.files import digest


def _split(kind: str, text: str) -> tuple[str, str]:
    """The name that an identifier's spellings share, and the characters to make up."""
    if kind == EMAIL:
        address = fold_signs(text).replace("%40", "@")
        return address.lower(), core_of(address.partition("@")[0])
    core = core_of(text)
    core = (core.lstrip("0") or core) if core.isdigit() else core
    return core, core


def _respell(text: str, made: str) -> str:
    """The text with `made` in place of its last letters and digits, in their case and script."""
    waiting, pieces = list(made), re.findall(r"(?s)%[\dA-F]{2}|[(（][0０][)）]|.", text)
    for at, old in reversed(list(enumerate(pieces))):
        if waiting and old.isalnum():
            new = waiting.pop()
            if old.isdecimal() and new.isdecimal():
                new = chr(ord(old) - int(old) + int(new))
            pieces[at] = new.upper() if old.isupper() else new
    return "".join(pieces)


class _StandIns:
    """The made-up values of one case, by the name that `_split` gives the original."""

    def __init__(self, codes: dict[str, str]) -> None:
        self.codes = codes
        self.made: dict[str, str] = {}
        self.ends: dict[str, str] = {}
        self.used: set[str] = set()
        self.draws: Counter[tuple[str, int]] = Counter()

    def add(self, kind: str, text: str, seed: str) -> bool:
        """Whether an identifier is a new one. It has a stand-in afterwards."""
        name, core = _split(kind, text)
        if name in self.made or name in self.ends:
            self.made.setdefault(name, self.ends.get(name, ""))
            return False
        # A number with its area or country code ends like the same number without.
        sizes = range(min(len(core), 34), 6, -1) if kind not in (EMAIL, KEY) else range(0)
        tail = next((self.made[core[-n:]] for n in sizes if core[-n:] in self.made), "")
        prefix = pattern_of("prefix").match(text) if kind == KEY else None
        head = core_of(prefix[0]) if prefix else self.codes.get(name, "")
        head = core[:2] if kind == BANK and core[0].isalpha() else head
        letters = "abcdef" if re.fullmatch(r"[\da-f]{16,}", core) else ascii_lowercase
        free = core[len(head) : len(core) - len(tail)]
        self.draws[seed, len(core)] += 1
        random = Random(f"{seed} {self.draws[seed, len(core)]}")
        for attempt in range(200):
            # No zeros, so that any part can be written as an integer of the same length.
            drawn = (random.choices("123456789" if c.isdigit() else letters)[0] for c in free)
            made = head[: len(core) - len(tail)] + "".join(drawn) + tail
            taken = made in self.used and attempt < 20  # Very short values can run out.
            if made != core and not taken and (kind == EMAIL or not passes_checksum(made)):
                break
        self.made[name] = made
        self.used.add(made)
        for size in sizes:
            self.ends.setdefault(core[-size:], made[-size:])
        if sizes and len(core) > 16:
            self.ends.setdefault(core[:16], made[:16])
        return not tail

    def spell(self, text: str, kind: str, original: str, cut: slice) -> str:
        """The stand-in for a cut of an identifier, spelled like `text`."""
        made = self.made[_split(kind, original)[0]][cut]
        if kind != EMAIL:
            return _respell(text, made)
        local, sign, domain = re.split("([@＠]|%40)", text, maxsplit=1)
        domain = "EXAMPLE.COM" if domain.isupper() else "example.com"
        return _respell(local, made) + sign + domain


def _map(value: Any, change: Callable[[Any, str], Any], name: str = "") -> Any:
    """A copy of JSON data with `change` applied to each string and integer and its key."""
    if isinstance(value, dict):
        return {key: _map(item, change, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map(item, change, name) for item in value]
    return change(value, name) if type(value) in (str, int) else value


def replace_identifiers(value: Any, keep: str = "") -> tuple[Any, Counter[str]]:
    """JSON data with made-up identifiers, and how many distinct ones it had of each kind.

    Those that occur in `keep` stay. Data without any is returned as the same object.
    """
    leaves: list[tuple[Any, str]] = []
    _map(value, lambda leaf, name: leaves.append((leaf, name)))
    keep, scans = keep.lower(), []
    for leaf, name in leaves:
        text = str(leaf)
        found, links, rest = (
            scan_text(text) if leaf == text or abs(leaf) >= 10**9 else ([], [], text)
        )
        if not found and leaf == text and pattern_of("secret name").search(name) and core_of(text):
            found, rest = [Identifier(KEY, 0, len(text))], ""
        parts = [
            (whole, part)
            for whole, group in group_spellings(found, links).items()
            for part in group
            if text[part.start : part.end].lower() not in keep
        ]
        scans.append((text, parts, rest))
    originals = [(p.kind, text[p.start : p.end]) for text, parts, _ in scans for _, p in parts]
    if not originals:
        return value, Counter()

    # What repeats an identifier, or a part of one, without looking like one by itself.
    values: dict[str, tuple[str, str, slice]] = {}
    words: dict[str, tuple[str, str, slice]] = {}
    for kind, text in originals:
        core = _split(kind, text)[1]
        if kind == KEY:
            values.setdefault(fold_signs(text), (kind, text, slice(None)))
            if len(text) >= (6 if text.isalpha() else 4):
                words.setdefault(fold_signs(text), values[fold_signs(text)])
        elif kind != EMAIL:
            for cut in (slice(-4, None), slice(-6, None), slice(None)):
                values.setdefault(core[cut], (kind, text, cut))
            if kind in (CARD, BANK):
                words.setdefault(core[-4:], (kind, text, slice(-4, None)))
    phones = (fold_signs(text) for kind, text in originals if kind == PHONE)
    codes = {_split(PHONE, text)[0]: code for text in phones if (code := country_code_of(text))}
    stand_ins, counts, counted, plans = _StandIns(codes), Counter[str](), set(), []
    for (leaf, _), (text, parts, rest) in zip(leaves, scans, strict=True):
        spans = {(p.start, p.end): (p.kind, text[p.start : p.end], slice(None)) for _, p in parts}
        bare = rest.removeprefix("-") if isinstance(leaf, int) else rest
        if bare in values and bare.lower() not in keep:
            spans[len(rest) - len(bare), len(rest)] = values[bare]
        elif words and isinstance(leaf, str):
            for start, end in _repeats(rest, words):
                if rest[start:end].lower() not in keep:
                    spans[start, end] = words[rest[start:end]]
        plans.append(spans)
        seed = digest(_splice(text, dict.fromkeys(spans, "\0"))) if parts else ""
        for whole, part in parts:
            new = stand_ins.add(part.kind, text[part.start : part.end], seed)
            if new and (len(plans), whole) not in counted:
                counted.add((len(plans), whole))
                counts[whole.kind] += 1
    waiting = iter(plans)

    def rewrite(leaf: Any, _: str) -> Any:
        text, spans = str(leaf), next(waiting)
        changes = {span: stand_ins.spell(text[slice(*span)], *spans[span]) for span in spans}
        return type(leaf)(_splice(text, changes))

    return _map(value, rewrite), counts


def _repeats(text: str, words: dict[str, Any]) -> Iterator[tuple[int, int]]:
    """The places of the given words in a text, with or without punctuation around them."""
    for chunk in re.finditer(r"[^\s\0\"'`]+", text):
        if (word := chunk[0]) in words or (word := word.rstrip(".,;)")) in words:
            yield chunk.start(), chunk.start() + len(word)
            continue
        for piece in re.finditer(r"(?a)\w+(?:-\w+)*", chunk[0]):
            if piece[0] in words:
                yield chunk.start() + piece.start(), chunk.start() + piece.end()


def _splice(text: str, changes: dict[tuple[int, int], str]) -> str:
    pieces, at = [], 0
    for (start, end), new in sorted(changes.items()):
        pieces += [text[at:start], new]
        at = end
    return "".join(pieces) + text[at:]
