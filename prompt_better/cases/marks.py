"""Reading a case's `ship` mark as people write it. One that is not understood is refused."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from prompt_better.cases.spelling import as_boolean
from prompt_better.errors import InputError
from prompt_better.spec.template import label

MARK = "ship"
_ABOUT_SHIPPING = re.compile(r"(no|not|dont|donot|never|may|can|un)?ship(p?able|cases?)?")
_CLOSE = 0.85


def with_mark_read(record: dict[str, Any], known: Container[str]) -> dict[str, Any]:
    """The record with its mark under `ship`. Of several marks, a refusal wins."""
    keys = [key for key in record if key == MARK or (key not in known and is_mark(key))]
    others = {key: value for key, value in record.items() if key not in keys}
    refuse_stray_marks(others, known)
    if not keys:
        return record
    marks = set()
    for key in keys:
        if (mark := as_boolean(record[key])) is None and record[key] not in (None, ""):
            raise InputError(f'"{key}" should be true or false, not {record[key]!r:.60}.')
        marks.add(mark)
    return others | {MARK: combined(*marks)}


def combined(*marks: bool | None) -> bool | None:
    return False if False in marks else any(marks) or None


def refuse_stray_marks(values: Mapping[str, Any], known: Container[str]) -> None:
    """Raise for what was probably meant as a mark, since ignoring it could ship the case."""
    for key, value in values.items():
        if key in known or key == "id":
            continue
        if isinstance(value, dict):
            refuse_stray_marks(value, ())
        elif resembles_mark(key) and (as_boolean(value) is not None or value in ("x", "X")):
            raise InputError(
                f'"{key}" looks like the mark "{MARK}", which says whether a case may ship in the '
                f'app. Write it as the case\'s own "{MARK}", or give it another name.'
            )


@lru_cache(maxsize=1024)
def is_mark(key: str) -> bool:
    return re.sub(r"[\W_]", "", str(key)).lower() == MARK


@lru_cache(maxsize=1024)
def resembles_mark(key: str) -> bool:
    return any(
        _ABOUT_SHIPPING.fullmatch(word)
        or sorted(word) == sorted(MARK)
        or SequenceMatcher(None, word, MARK).ratio() >= _CLOSE
        for word in label(str(key)).lower().split()
    )
