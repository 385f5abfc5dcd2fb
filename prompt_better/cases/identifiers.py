"""Finding personal details and secrets in a text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Identifier(NamedTuple):
    """The kind of an identifier and its place in a text."""

    kind: str
    start: int
    end: int


EMAIL, PHONE, CARD, BANK = "email address", "phone number", "card number", "bank number"
_LONG, KEY, _LINK = "long number", "key", "private link"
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
def pattern_of(name: str) -> re.Pattern[str]:
    return re.compile(_PATTERNS[name], 0 if name == "other email" else re.ASCII)


def fold_signs(text: str) -> str:
    """The text with ASCII digits and separators, character for character."""
    if text.isascii():
        return text
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text.translate(_SIGNS))


def core_of(text: str) -> str:
    """The letters and digits of a text, which its spellings have in common."""
    bare = re.sub(r"%[\dA-F]{2}|\(0\)|[\W_]", "", fold_signs(text))
    return "".join(char.lower()[0] for char in bare)


def _looks_random(text: str, size: int = 10) -> bool:
    for piece in re.findall(rf"[A-Za-z\d]{{{size},}}", text):
        turns = len(re.findall(r"\d(?=\D)|\D(?=\d)", piece))
        runs = len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", piece))
        hexadecimal = len(piece) >= 16 and re.fullmatch(r"(?i)\d*+[a-f][\da-f]*", piece)
        if turns > 4 or hexadecimal or len(piece) < runs * (2.4 if len(piece) < 32 else 3):
            return True
    return False


def country_code_of(text: str, valid: bool = False) -> str:
    """The calling code of a number in international form, or nothing."""
    if not text.startswith(("+", "00")) or not 7 < len(text) < 40:
        return ""
    import phonenumbers

    try:
        number = phonenumbers.parse("+" + core_of(text).removeprefix("00"))
    except phonenumbers.NumberParseException:
        return ""
    return "" if valid and not phonenumbers.is_valid_number(number) else str(number.country_code)


def _phone_length(match: re.Match[str]) -> int:
    """The length of the valid phone number that a run of digits starts with, or zero."""
    ends = [group.end() for group in re.finditer(r"\d(?= |$)", match[0][:30])]
    if re.match(r":\d", match.string[match.end() : match.end() + 2]):
        ends = ends[:-1]  # The last group is the hour of a time.
    end = next((end for end in ends[::-1] if country_code_of(match[0][:end], valid=True)), 0)
    return end if len(match[0]) < 30 and not re.fullmatch(r"\+\d\d\.\d{6}", match[0]) else 0


def _iban_length(match: re.Match[str]) -> int:
    """The length of the IBAN that starts here, by its country's format, or zero."""
    from stdnum import numdb

    form = numdb.get("iban").info(match[0][:2].upper())[0][1].get("bban", "")
    size = sum(map(int, re.findall(r"\d+", form)))
    rest = re.match(rf"(?:[ -]?\w){{{size}}}\d*\b", match["rest"])
    return 4 + rest.end() if rest and sum(map(str.isdigit, rest[0])) > 6 else 0


def passes_checksum(core: str) -> bool:
    if not 13 <= len(core) <= 34:
        return False
    from stdnum import luhn
    from stdnum.iso7064 import mod_97_10

    if core.isdigit():
        return luhn.is_valid(core) or luhn.is_valid(core[:16])  # A security code may follow.
    return mod_97_10.is_valid((core[4:] + core[:4]).upper())


def _number_kind(text: str) -> str:
    digits = core_of(text)
    if len(digits) < 7:
        return ""
    if text[0] in "23456" and len(digits) < 20 and (len(digits) == 16 or passes_checksum(digits)):
        return CARD
    return PHONE if pattern_of("phone").fullmatch(text) else _LONG


def scan_text(text: str) -> tuple[list[Identifier], list[Identifier], str]:
    """The details in a text, the links that may hold them, and the rest of the text."""
    text, found, links = fold_signs(text), list[Identifier](), []
    if not pattern_of("hint").search(text):
        return [], [], text
    left = list(text)

    def take(kind: str, start: int, end: int) -> None:
        if "\0" not in left[start:end] and core_of(text[start:end]):
            left[start:end] = "\0" * (end - start)
            if kind:
                found.append(Identifier(kind, start, end))

    def matches(name: str, start: int = 0, end: int = len(text)) -> Iterator[re.Match[str]]:
        return pattern_of(name).finditer("".join(left[start:end]))

    def take_all(name: str, kind: str, start: int = 0, end: int = len(text)) -> None:
        for match in matches(name, start, end):
            first, last = match.span("it" if "it" in match.re.groupindex else 0)
            take(kind, start + first, start + last)

    take_all("pem", KEY)
    for match in matches("link"):
        start, end = match.start("rest"), match.start() + len(match[0].rstrip(".,;:!?*"))
        links.append(Identifier(_LINK, match.start(), end))
        for user in re.finditer("[^:]+", match["user"] or ""):
            take(KEY, match.start("user") + user.start(), match.start("user") + user.end())
        take_all("named in link", KEY, start, end)
        take_all("email", EMAIL, start, end)
        take_all("known key", KEY, start, end)
        for piece in matches("piece of link", start, end):
            if _looks_random(piece[0], 7):
                take(KEY, start + piece.start(), start + piece.end())
    take_all("named", KEY)
    if "@" in text or "%40" in text:
        take_all("email", EMAIL)
        take_all("other email", EMAIL)
    take_all("known key", KEY)
    for match in matches("iban"):
        take(BANK, match.start(), match.start() + _iban_length(match))
    for match in matches("token"):
        if _looks_random(match[0]):
            take(KEY, *match.span())
    for match in matches("international"):
        take(PHONE, match.start(), match.start() + _phone_length(match))
    take_all("card", CARD)
    take_all("named sort code", BANK)
    take_all("sort code", BANK)
    take_all("harmless", "")
    for match in matches("number"):
        if kind := _number_kind(match[0]):
            before = text[max(match.start() - 30, 0) : match.start()]
            account = re.search(r"(?i)(account|acct|routing|\b\d\d-\d\d-\d\d)\D*$", before)
            take(BANK if account and kind == _LONG else kind, *match.span())
    return sorted(found, key=lambda item: item.start), links, "".join(left)


def group_spellings(
    found: list[Identifier], links: list[Identifier]
) -> dict[Identifier, list[Identifier]]:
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
    return list(group_spellings(*scan_text(text)[:2]))
