"""Finding personal details and secrets in a case, and replacing them with made-up ones."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from random import Random
from string import ascii_lowercase
from typing import Any, NamedTuple

from prompt_better.files import digest


class Identifier(NamedTuple):
    """The kind of an identifier and its place in a text."""

    kind: str
    start: int
    end: int


_EMAIL, _PHONE, _CARD, _BANK = "email address", "phone number", "card number", "bank number"
_LONG, _KEY, _LINK = "long number", "key", "private link"
_SIGNS = str.maketrans("\xa0\u2009\u202f\u3000‐‑‒–−＠．－＋（）＿：＝", "    -----@.-+()_:=")
_CJK = r"\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af"
_LETTER = rf"(?u:[^\W{_CJK}]|[\u0300-\u036f\u0900-\u0dff])"
_SECRET = r"(?:pass(?:word|wort|wd|phrase|code)|pwd|secret|token|(?:api|access|private)[ _-]?key)"
_PREFIX = (
    r"(?:[spr]k[-_](?:(?:live|test|proj|ant)[-_])?|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_"
    r"|npm_|whsec_|AKIA|ASIA|AIza|eyJ)"
)
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d"
_NANP = r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[.-]\d{4}"
_RUN = r"\d(?:(?:[ ./-]| ?\(|\)[ -]?| - )?\d)*+"
# Each pattern starts only where a run starts, or is bounded, which keeps the time linear.
_PATTERNS = {
    "hint": rf"[\d@]|\w[./]\w|://|[\w+/-]{{16}}|-----|(?i:{_SECRET})",
    "pem": r"-----BEGIN [A-Z\d ]{1,40}-----\s*+(?P<it>(?:\s*+(?:[^\s-]|-(?!----)))++)",
    "link": r"(?i)(?:\b[a-z][a-z\d+]{1,15}://(?:(?P<user>[^\s/?#]{1,999})@)?[\w.:-]++"
    r"|(?<![\w@./-])(?:[\w-]++\.)++[a-z]{2,}+(?=[/?#]))(?P<rest>[!#-&*-;=?-Z_a-z~]*+)",
    "named in link": rf"(?i)[?&#;][\w-]{{0,30}}(?:{_SECRET}|key|sig|signature|auth|code|session"
    r"|sid|otp)=(?P<it>[^&#;]+)",
    "piece of link": r"(?<![\w%-])[\w%-]{7,}",
    "email": rf"(?<!{_LETTER})(?<![.+-])[.+-]*+(?P<it>(?:{_LETTER}|[.+-]|\b'\b){{1,128}}+"
    rf"(?:@|%40)(?:{_LETTER}|-)++(?:\.(?!\d+\b)(?:{_LETTER}|-)++)++)",
    "other email": r"(?u)(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.(?!\d+\b)[\w-]++)++",
    "secret name": rf"(?i){_SECRET}$",
    "named": rf"(?i)(?:{_SECRET}[\"']? {{0,3}}[:=]\s{{0,3}}"
    rf"|(?:{_SECRET} is|\bbearer) (?=\S{{0,40}}\d))[\"']?"
    rf"(?P<it>(?<=[\"'])[^\"'\n\0]{{1,200}}(?=[\"'])"
    rf"|[^\s\0\"'{_CJK}，]*[^\s\0\"'.,;){_CJK}，])",
    "known key": rf"\beyJ[\w-]{{8,}}+(?:\.[\w-]++)*|\b{_PREFIX}(?=[\w-]{{0,40}}[\dA-Z]|\w{{20}})"
    r"[\w-]{10,}|(?i:\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b)",
    "prefix": rf"{_PREFIX}(?=.*[A-Za-z\d])",
    "iban": r"(?i)\b[a-z]{2}\d\d(?=(?P<rest>(?:[ -]?[a-z\d]){11,31}))",
    "token": r"(?<![\w+/-])[\w+/-]{16,}+={0,2}",
    "sort code": r"(?i)\b(?<!\d-)\d\d-\d\d-\d\d(?=\D{1,30}\d{8}\b)",
    "named sort code": r"(?i)sort.?code\D{0,9}(?P<it>\d\d[ -]?\d\d[ -]?\d\d)\b",
    "international": rf"\+\(?(?=[1-9]){_RUN}",
    "harmless": rf"(?<!\d)(?:{_YEAR}-[01]\d-[0-3]\d(?=[T/])|\d\d?:\d\d(?::\d\d(?:[.,]\d{{1,9}})?)?"
    rf"(?:[+-]\d\d:?\d\d)?(?!\d)|(?<!\d[./-])(?:{_YEAR}[./-]{_DAY}[./-]{_DAY}|\d{{8}}T\d{{6}}"
    rf"|{_DAY}[./-]{_DAY}[./-]{_YEAR}|{_DAY}/{_DAY}/\d\d|{_YEAR}(?: ?[/-] ?| ){_YEAR}(?! \d{{4}})"
    r"|\d{1,3}(?:,\d{3}){1,5}(?:\.\d+)?|\d{1,3}(?:[ .]\d{3}){1,4},\d\d|(?:0|[1-9]\d{0,8})\.\d++"
    r"|(?<=[$€£¥])\d{1,9}(?:\.\d{3})*+|[1-9]\d{0,3}\.\d\d?(?:\.\d{1,5}){1,2}|(?<=\bv)[\d.]{3,20}"
    r")(?![./-]?\d))",
    "card": r"(?<!\d)(?<!\d[ -])(?:\d{4}([ -])\d{4}\1\d{4}\1\d{4}|\d{4}[ -]\d{6}[ -]\d{5})"
    r"(?![ -]?\d{3}|\d)",
    # The fixed shapes come first, so that a number ends before the digits that follow it.
    "number": rf"(?:{_NANP}|\d{{3}}-\d\d-\d{{4}}|\d{{10,}}+)(?![./-]?\d)|(?:\+|\((?=\d+\)))?{_RUN}",
    "phone": rf"{_NANP}|(?:\d{{3}} )?\d{{3}}[ -]\d{{4}}|[+(0].{{7,20}}",
}


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_PATTERNS[name], 0 if name == "other email" else re.ASCII)


def _fold(text: str) -> str:
    """The text with ASCII digits and separators, character for character."""
    if text.isascii():
        return text
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text.translate(_SIGNS))


def _core(text: str) -> str:
    """The letters and digits of a text, which its spellings have in common."""
    bare = re.sub(r"%[\dA-F]{2}|\(0\)|[\W_]", "", _fold(text))
    return "".join(char.lower()[0] for char in bare)


def _looks_random(text: str, size: int = 10) -> bool:
    for piece in re.findall(rf"[A-Za-z\d]{{{size},}}", text):
        turns = len(re.findall(r"\d(?=\D)|\D(?=\d)", piece))
        runs = len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", piece))
        hexadecimal = len(piece) >= 16 and re.fullmatch(r"(?i)\d*+[a-f][\da-f]*", piece)
        if turns > 4 or hexadecimal or len(piece) < runs * (2.4 if len(piece) < 32 else 3):
            return True
    return False


def _country_code(text: str, valid: bool = False) -> str:
    """The calling code of a number in international form, or nothing."""
    if not text.startswith(("+", "00")) or not 7 < len(text) < 40:
        return ""
    import phonenumbers

    try:
        number = phonenumbers.parse("+" + _core(text).removeprefix("00"))
    except phonenumbers.NumberParseException:
        return ""
    return "" if valid and not phonenumbers.is_valid_number(number) else str(number.country_code)


def _phone_length(match: re.Match[str]) -> int:
    """The length of the valid phone number that a run of digits starts with, or zero."""
    ends = [group.end() for group in re.finditer(r"\d(?= |$)", match[0][:30])]
    if re.match(r":\d", match.string[match.end() : match.end() + 2]):
        ends = ends[:-1]  # The last group is the hour of a time.
    end = next((end for end in ends[::-1] if _country_code(match[0][:end], valid=True)), 0)
    return end if len(match[0]) < 30 and not re.fullmatch(r"\+\d\d\.\d{6}", match[0]) else 0


def _iban_length(match: re.Match[str]) -> int:
    """The length of the IBAN that starts here, by its country's format, or zero."""
    from stdnum import numdb

    form = numdb.get("iban").info(match[0][:2].upper())[0][1].get("bban", "")
    size = sum(map(int, re.findall(r"\d+", form)))
    rest = re.match(rf"(?:[ -]?\w){{{size}}}\d*\b", match["rest"])
    return 4 + rest.end() if rest and sum(map(str.isdigit, rest[0])) > 6 else 0


def _passes_checksum(core: str) -> bool:
    if not 13 <= len(core) <= 34:
        return False
    from stdnum import luhn
    from stdnum.iso7064 import mod_97_10

    if core.isdigit():
        return luhn.is_valid(core) or luhn.is_valid(core[:16])  # A security code may follow.
    return mod_97_10.is_valid((core[4:] + core[:4]).upper())


def _number_kind(text: str) -> str:
    digits = _core(text)
    if len(digits) < 7:
        return ""
    if text[0] in "23456" and len(digits) < 20 and (len(digits) == 16 or _passes_checksum(digits)):
        return _CARD
    return _PHONE if _pattern("phone").fullmatch(text) else _LONG


def _scan(text: str) -> tuple[list[Identifier], list[Identifier], str]:
    """The details in a text, the links that may hold them, and the rest of the text."""
    text, found, links = _fold(text), list[Identifier](), []
    if not _pattern("hint").search(text):
        return [], [], text
    left = list(text)

    def take(kind: str, start: int, end: int) -> None:
        if "\0" not in left[start:end] and _core(text[start:end]):
            left[start:end] = "\0" * (end - start)
            if kind:
                found.append(Identifier(kind, start, end))

    def matches(name: str, start: int = 0, end: int = len(text)) -> Iterator[re.Match[str]]:
        return _pattern(name).finditer("".join(left[start:end]))

    def take_all(name: str, kind: str, start: int = 0, end: int = len(text)) -> None:
        for match in matches(name, start, end):
            first, last = match.span("it" if "it" in match.re.groupindex else 0)
            take(kind, start + first, start + last)

    take_all("pem", _KEY)
    for match in matches("link"):
        start, end = match.start("rest"), match.start() + len(match[0].rstrip(".,;:!?*"))
        links.append(Identifier(_LINK, match.start(), end))
        for user in re.finditer("[^:]+", match["user"] or ""):
            take(_KEY, match.start("user") + user.start(), match.start("user") + user.end())
        take_all("named in link", _KEY, start, end)
        take_all("email", _EMAIL, start, end)
        take_all("known key", _KEY, start, end)
        for piece in matches("piece of link", start, end):
            if _looks_random(piece[0], 7):
                take(_KEY, start + piece.start(), start + piece.end())
    take_all("named", _KEY)
    if "@" in text or "%40" in text:
        take_all("email", _EMAIL)
        take_all("other email", _EMAIL)
    take_all("known key", _KEY)
    for match in matches("iban"):
        take(_BANK, match.start(), match.start() + _iban_length(match))
    for match in matches("token"):
        if _looks_random(match[0]):
            take(_KEY, *match.span())
    for match in matches("international"):
        take(_PHONE, match.start(), match.start() + _phone_length(match))
    take_all("card", _CARD)
    take_all("named sort code", _BANK)
    take_all("sort code", _BANK)
    take_all("harmless", "")
    for match in matches("number"):
        if kind := _number_kind(match[0]):
            before = text[max(match.start() - 30, 0) : match.start()]
            account = re.search(r"(?i)(account|acct|routing|\b\d\d-\d\d-\d\d)\D*$", before)
            take(_BANK if account and kind == _LONG else kind, *match.span())
    return sorted(found, key=lambda item: item.start), links, "".join(left)


def _group(found: list[Identifier], links: list[Identifier]) -> dict[Identifier, list[Identifier]]:
    """Each identifier with the parts of it to replace. Only a link has several."""
    groups: dict[Identifier, list[Identifier]] = {}
    waiting, end = links[::-1], 0
    for item in found:
        while waiting and (waiting[-1].end <= item.start or waiting[-1].start < end):
            waiting.pop()
        if waiting and waiting[-1].start <= item.start and item.end <= waiting[-1].end:
            groups.setdefault(waiting[-1], []).append(item)
        elif waiting and waiting[-1] in groups:  # It starts in the link and runs past its end.
            link, end = waiting.pop(), item.end
            groups[link._replace(end=end)] = [*groups.pop(link), item]
        else:
            groups[item], end = [item], item.end
    return groups


def find_identifiers(text: str) -> list[Identifier]:
    """The identifiers in a text, in order and not overlapping."""
    return list(_group(*_scan(text)[:2]))


def _split(kind: str, text: str) -> tuple[str, str]:
    """The name that an identifier's spellings share, and the characters to make up."""
    if kind == _EMAIL:
        address = _fold(text).replace("%40", "@")
        return address.lower(), _core(address.partition("@")[0])
    core = _core(text)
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
        sizes = range(min(len(core), 34), 6, -1) if kind not in (_EMAIL, _KEY) else range(0)
        tail = next((self.made[core[-n:]] for n in sizes if core[-n:] in self.made), "")
        prefix = _pattern("prefix").match(text) if kind == _KEY else None
        head = _core(prefix[0]) if prefix else self.codes.get(name, "")
        head = core[:2] if kind == _BANK and core[0].isalpha() else head
        letters = "abcdef" if re.fullmatch(r"[\da-f]{16,}", core) else ascii_lowercase
        free = core[len(head) : len(core) - len(tail)]
        self.draws[seed, len(core)] += 1
        random = Random(f"{seed} {self.draws[seed, len(core)]}")
        for attempt in range(200):
            # No zeros, so that any part can be written as an integer of the same length.
            drawn = (random.choices("123456789" if c.isdigit() else letters)[0] for c in free)
            made = head[: len(core) - len(tail)] + "".join(drawn) + tail
            taken = made in self.used and attempt < 20  # Very short values can run out.
            if made != core and not taken and (kind == _EMAIL or not _passes_checksum(made)):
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
        if kind != _EMAIL:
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
        found, links, rest = _scan(text) if leaf == text or abs(leaf) >= 10**9 else ([], [], text)
        if not found and leaf == text and _pattern("secret name").search(name) and _core(text):
            found, rest = [Identifier(_KEY, 0, len(text))], ""
        parts = [
            (whole, part)
            for whole, group in _group(found, links).items()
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
        if kind == _KEY:
            values.setdefault(_fold(text), (kind, text, slice(None)))
            if len(text) >= (6 if text.isalpha() else 4):
                words.setdefault(_fold(text), values[_fold(text)])
        elif kind != _EMAIL:
            for cut in (slice(-4, None), slice(-6, None), slice(None)):
                values.setdefault(core[cut], (kind, text, cut))
            if kind in (_CARD, _BANK):
                words.setdefault(core[-4:], (kind, text, slice(-4, None)))
    phones = (_fold(text) for kind, text in originals if kind == _PHONE)
    codes = {_split(_PHONE, text)[0]: code for text in phones if (code := _country_code(text))}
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
