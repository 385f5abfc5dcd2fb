"""Numbers, dates and booleans as spreadsheets spell them, read a whole column at a time.

One value is often ambiguous (1,234 or 01/02/2026) where its column is not. Nothing is guessed.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime

from prompt_better.errors import InputError
from prompt_better.spec.fields import Kind

Respell = Callable[[str], str]

_TRUE = ("wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "ja", "oui", "sí", "sì", "sim")
_FALSE = ("falsch", "faux", "falso", "onwaar", "nein", "non", "não", "nee")
_BOOLEANS = dict.fromkeys((*_TRUE, "true", "t", "yes", "y", "on", "1"), True)
_BOOLEANS |= dict.fromkeys((*_FALSE, "false", "f", "no", "n", "off", "0"), False)

_FORMULA = re.compile(r"'*\s*[=+@-]")
_GROUPING = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_WITH_MARKS = re.compile(r"[-+]?[\d.,]*[.,]\d+")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER_MARK = {".": ",", ",": "."}

_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?\d{4}")


def respeller(kind: Kind, column: Sequence[str], *, point_is_decimal: bool) -> Respell | None:
    """What turns this column's texts into the standard spelling, if its type has one."""
    if kind == "boolean":
        return lambda text: text if (value := as_boolean(text)) is None else str(value).lower()
    if kind in ("integer", "number"):
        marks = {mark for text in column if (mark := _decimal_mark(_digits(text)))}
        assumed = {"."} if point_is_decimal else set()
        return lambda text: _number(text, marks, assumed, is_whole=kind == "integer")
    if kind in ("date", "datetime"):
        orders = {order for text in column if (order := _is_day_first(_tidy(text))) is not None}
        return lambda text: _date(text, orders)
    return None


def as_boolean(value: object) -> bool | None:
    """What a cell says, or None if it is no way of writing yes or no."""
    return _BOOLEANS.get(_tidy(str(value)).lower().removesuffix(".0"))


def as_text_cell(text: str) -> str:
    """The text with an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().replace("−", "-")


def _digits(text: str) -> str:
    return _GROUPING.sub("", _tidy(text))


def _decimal_mark(text: str) -> str | None:
    """The mark that this number proves to be the decimal one."""
    if not _WITH_MARKS.fullmatch(text) or _EITHER.fullmatch(text):
        return None
    last = re.findall("[.,]", text)[-1]
    return _OTHER_MARK[last] if text.count(last) > 1 else last


def _number(written: str, marks: set[str], assumed: set[str], *, is_whole: bool) -> str:
    text = _digits(written)
    if not _WITH_MARKS.fullmatch(text):
        return text
    decimal = _decimal_mark(text)
    if decimal is None:
        if len(marks) == 1:
            (decimal,) = marks
        elif is_whole and not text.endswith("000"):
            decimal = _OTHER_MARK[text[-4]]
        elif text[-4] in assumed and not (marks or is_whole):
            decimal = text[-4]
        else:
            whole, fraction = text[:-4], text[-3:]
            raise InputError(
                f"{written!r} could be {whole}{fraction} or {whole}.{fraction}0. "
                "Write it as one of those."
            )
    grouping = re.escape(_OTHER_MARK[decimal])
    return re.sub(rf"(?<=\d){grouping}(?=\d{{3}}(?!\d))", "", text).replace(decimal, ".")


def _is_day_first(text: str) -> bool | None:
    """What this date proves about the order. With points, the day always comes first."""
    if not (parts := _YEAR_LAST.match(text)):
        return None
    if int(parts[3]) > 12:
        return False
    return True if int(parts[1]) > 12 or parts[2] == "." else None


def _date(written: str, orders: set[bool]) -> str:
    text = _tidy(written)
    if _ISO.match(text) or text.isdigit() or not re.search(r"\d{4}", text):
        return text  # Right already, or beyond help; validation tells which.
    day_first = _is_day_first(text)
    if day_first is None and (parts := _YEAR_LAST.match(text)) and int(parts[1]) != int(parts[3]):
        if len(orders) != 1:
            raise InputError(
                f"in {written!r} either the day or the month could come first. "
                "Write dates as 2026-07-24."
            )
        (day_first,) = orders
    from dateutil import parser

    try:
        # The parser fills gaps from its default, so two defaults expose a gap.
        readings = {
            parser.parse(text, default=default, dayfirst=bool(day_first), tzinfos=_only_offsets)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except (ValueError, OverflowError):
        return text
    return readings.pop().isoformat() if len(readings) == 1 else text


def _only_offsets(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("a zone's abbreviation names no single offset")
    return offset
