"""Typing the values that a user gives for a prompt's fields."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError

from prompt_better.errors import InputError
from prompt_better.files import explain
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.values import build_model, plain, to_text


class InputReader:
    """For `prompt.json`. The other formats bind their inputs by the rules of their dialect."""

    def __init__(self, fields: Sequence[PromptFieldSpec], placeholders: Collection[str]) -> None:
        self._fields, self._placeholders = fields, placeholders
        self._models: dict[str, type[BaseModel]] = {}

    def read(self, values: Mapping[str, Any]) -> dict[str, Any]:
        typed = {}
        for field in self._fields:
            value = values.get(field.name)
            if value is None or (value == "" and field.type != "string"):
                value = field.default
            if value is not None:
                typed[field.name] = self.typed(field, value)
        unknown = values.keys() - {field.name for field in self._fields}
        for field in self._fields:
            if values.get(field.name) is not None:
                continue
            refuse_misspelling("input", field.name, unknown)
            is_needed = field.name in self._placeholders or not typed
            if is_needed and field.name not in typed and not field.optional:
                raise InputError(
                    f'the input "{field.name}" is missing. Give it, or declare it in '
                    'instructions.context as "optional" or with a "default".'
                )
        return typed

    def typed(self, field: PromptFieldSpec, value: Any) -> Any:
        if field.type == "string" and not field.enum:
            return to_text(value)
        if field.is_array and isinstance(value, str) and not value.lstrip().startswith("["):
            return value  # A list that its author already wrote out as text.
        if field.name not in self._models:
            self._models[field.name] = build_model("Input", [field], strict=False)
        return checked(self._models[field.name], {field.name: value}, "inputs")[field.name]


def refuse_misspelling(role: str, name: str, unknown: Iterable[str]) -> None:
    for near in get_close_matches(name, list(unknown), n=1):
        raise InputError(f'the {role} "{name}" is missing, but there is "{near}". Rename that.')


def checked(model: type[BaseModel], values: Mapping[str, Any], what: str) -> dict[str, Any]:
    try:
        return plain(model.model_validate(values))
    except ValidationError as error:
        raise InputError(f"{what}.{explain(error)}") from error
