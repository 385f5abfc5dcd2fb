"""The `[[variables]]` of `*.prompt.toml`: what each type accepts, and how it is written."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from prompt_better.files import did_you_mean, explain
from prompt_better.formats.classes import ModelFinder
from prompt_better.spec.fields import FreeFormField, PromptFieldSpec
from prompt_better.spec.values import as_template_data

_LIST = re.compile(r"list\[(.+)\]", re.IGNORECASE)
_ALIASES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "object": "json",
}
SCALARS = ("string", "integer", "number", "boolean", "date", "datetime")


@dataclass(frozen=True)
class VariableType:
    name: str
    read: Callable[[Any], Any]
    """Gives the typed value, or raises `ValueError`."""
    style: str = "str"
    """The filter by which a value is written, unless its tag names another."""
    item: VariableType | None = None

    def field(self, **keys: Any) -> PromptFieldSpec:
        if self.name in SCALARS:
            return PromptFieldSpec(type=self.name, **keys)
        if self.item and self.item.name in SCALARS:
            return PromptFieldSpec(type="array", items=self.item.name, **keys)
        return FreeFormField(**keys)


def variable_type(word: str, find_model: ModelFinder) -> VariableType:
    word = word.strip()
    if known := _TYPES.get(_ALIASES.get(word.lower(), word.lower())):
        return known
    if listed := _LIST.fullmatch(word):
        return _list_of(variable_type(listed[1], find_model))
    if "." in word:
        return VariableType(word, partial(_instance, find_model(word)), "repr")
    raise ValueError(
        f'"{word}" is not a type.{did_you_mean(word, _TYPES)} '
        f"Use {', '.join(_TYPES)}, list[T] or the dotted path of a Pydantic class"
    )


def _only(wanted: str, *kinds: type) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not isinstance(value, kinds) or (isinstance(value, bool) and bool not in kinds):
            raise ValueError(f"should be {wanted}, not {value!r:.60}")
        return value

    return read


def _moment(kind: type[date], example: str) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        try:
            moment = kind.fromisoformat(value) if isinstance(value, str) else value
        except ValueError:
            moment = None
        if not isinstance(moment, kind) or (kind is date and isinstance(moment, datetime)):
            raise ValueError(f"should be a {kind.__name__} such as {example}, not {value!r:.60}")
        return moment

    return read


def _list_of(item: VariableType) -> VariableType:
    read_list = _only("a list", list)

    def read(value: Any) -> list[Any]:
        return [item.read(member) for member in read_list(value)]

    return VariableType(f"list[{item.name}]", read, "csv", item)


def _instance(model: type[BaseModel], value: Any) -> BaseModel:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise ValueError(explain(error).rstrip(".")) from error


_TYPES = {
    kind.name: kind
    for kind in (
        VariableType("string", _only("text", str)),
        VariableType("integer", _only("an integer", int)),
        VariableType("number", _only("a number", int, float)),
        VariableType("boolean", _only("true or false", bool)),
        VariableType("date", _moment(date, "2026-07-24")),
        VariableType("datetime", _moment(datetime, "2026-07-24T09:30:00")),
        VariableType("dict", _only("a mapping", Mapping), "json"),
        VariableType("json", as_template_data, "json"),
        VariableType("array", _only("a list", list), "csv"),
        VariableType("dynamic", lambda value: value),
    )
}
