"""What an edit to an invalid file may do. Such a file has no spec to compare with."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from prompt_better.errors import InputError
from prompt_better.files import parse_json, path_of
from prompt_better.formats.kinds import Format, format_of
from prompt_better.formats.toml_text import parse_toml
from prompt_better.formats.yaml_text import parse_yaml

_PARSERS = {"json": lambda text: parse_json(text, "JSON"), "toml": parse_toml, "yaml": parse_yaml}
_WORD = re.compile(r"""[^\s"',:=\[\]{}\\]+""")
_COMMENT = re.compile(r"(?<!\S)#.*")
_VARIABLE = re.compile(r"\{\{\s*(\w+)")
_SWALLOWED_TABLE = re.compile(r"^\[+(tests|testing|variables|llm_model|prompt_better)\b", re.M)
_KEPT = {
    "the tests": re.compile(r"tests\b"),
    "the threshold": re.compile(r"testing\b"),
    "the name": re.compile(r"(metadata\.)?name$"),
    "the model": re.compile(r"llm_model\b|config\.model_id$"),
    "the output's class": re.compile(r"metadata\.output$"),
}
_TYPE = re.compile(r"variables\[\d+\]\.type$")

Leaves = dict[str, Any]


def check_repair(path: Path, before: str, after: str, problem: str) -> None:
    """Raises unless the edit leaves alone all that `problem` does not name."""
    kind = format_of(path)
    if kind != "json" and _comments(before) - _comments(after):
        raise InputError("it changes a comment")
    old, new = _leaves(kind, before), _leaves(kind, after)
    if old is None:
        if _WORD.findall(before) != _WORD.findall(after):
            raise InputError("it changes words, and only punctuation is wrong")
        if kind == "toml" and any(_SWALLOWED_TABLE.search(str(v)) for v in (new or {}).values()):
            raise InputError("it turns a table into text")
    elif new is None:
        raise InputError(f"it is not valid {kind.upper()}")
    else:
        _check_values(old, new, problem)
    for name in sorted(_variables(before) - _variables(after)):
        if not (name in problem and get_close_matches(name, _variables(after))):
            raise InputError(f"it loses the variable {name}")


def _check_values(old: Leaves, new: Leaves, problem: str) -> None:
    for what, places in _KEPT.items():
        was, now = ([v for k, v in side.items() if places.match(k)] for side in (old, new))
        # A value may arrive from a misspelt key, but the teacher does not get to invent one.
        moved = [value for place, value in old.items() if place not in new]
        if was != now and (was or not all(value in moved for value in now)):
            raise InputError(f"it changes {what}")
    if any(_TYPE.match(k) and "." in str(v) and v != old.get(k) for k, v in new.items()):
        raise InputError("it names a class, which would be imported")
    if len(new) < len(old):
        raise InputError("it deletes a value")
    added = [value for place, value in new.items() if place not in old]
    for place, value in old.items():
        is_kept = new[place] == value if place in new else value in added
        if not (is_kept or _is_named(place, value, problem)):
            raise InputError(f"it changes {place}, which the error does not name")


def _is_named(place: str, value: Any, problem: str) -> bool:
    quoted = re.findall(r'"([^"]+)"|\{\{\s*(\w+)', problem)
    names = {name for pair in quoted for name in pair if name}
    is_template = isinstance(value, str) and bool(_VARIABLE.search(value))
    is_about_templates = place.startswith(("prompt.", "template", "messages")) and (
        "{{" in problem or bool(names & _variables(str(value)))
    )
    return place in problem or str(value) in names or (is_template and is_about_templates)


def _comments(text: str) -> Counter[str]:
    return Counter(word for comment in _COMMENT.findall(text) for word in _WORD.findall(comment))


def _variables(text: str) -> set[str]:
    return set(_VARIABLE.findall(text))


def _leaves(kind: Format, text: str) -> Leaves | None:
    try:
        return dict(_walk(_PARSERS[kind](text), ()))
    except InputError:
        return None


def _walk(value: Any, steps: tuple[object, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and value:
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(member, (*steps, step))
    else:
        yield path_of(steps), value
