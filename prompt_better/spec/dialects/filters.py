"""The templates of `*.prompt.toml`: `{{name}}` and `{{name | filter}}`, and nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from prompt_better.errors import InputError, TemplateError
from prompt_better.files import did_you_mean
from prompt_better.spec.dialects.variables import FILTERS, VariableType, Writer
from prompt_better.spec.dialogue import Fill
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.values import as_data

TAG = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*(?:\|\s*([A-Za-z_]\w*)\s*)?\}\}", re.ASCII)
_TAKE_NULL = ("json", "dynamic")


@dataclass(frozen=True)
class Variable:
    name: str
    type: VariableType
    required: bool
    description: str
    default: Any = None

    def field(self) -> PromptFieldSpec:
        default = {} if self.default is None else {"default": as_data(self.default)}
        keys = {"name": self.name, "desc": self.description, "optional": not self.required}
        return self.type.field(**keys, **default)

    def read(self, value: Any) -> Any:
        try:
            return self.type.read(value)
        except ValueError as error:
            raise InputError(f'the input "{self.name}": {error}.') from error


class FilterDialect:
    format: Literal["toml"] = "toml"
    included_files: Mapping[Path, object] = {}
    dependencies: Mapping[str, str] = {}
    schema = None

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = {variable.name: variable for variable in variables}

    @cached_property
    def fields(self) -> list[PromptFieldSpec]:
        return [variable.field() for variable in self.variables.values()]

    def bind(self, values: Mapping[str, Any]) -> dict[str, Any]:
        for name in values:
            if name not in self.variables:
                hint = did_you_mean(str(name), self.variables)
                raise InputError(f'"{name}" is not an input.{hint} Remove it, or declare it.')
        bound = {}
        for name, variable in self.variables.items():
            if (value := values.get(name)) is not None:
                bound[name] = variable.read(value)
            elif variable.default is not None:
                bound[name] = variable.default
            elif name in values and variable.type.name in _TAKE_NULL:
                bound[name] = None
            elif variable.required:
                raise _missing(name)
        return bound

    def names(self, template: str) -> frozenset[str]:
        return frozenset(tag[1] for tag, _ in self._tags(template))

    def first_tag(self, template: str) -> int | None:
        tag = TAG.search(template)
        return tag.start() if tag else None

    def literal(self, text: str) -> str:
        while TAG.search(text):
            text = TAG.sub(r"\1", text)
        return text

    def compile(self, template: str) -> Fill:
        steps, position = [], 0
        for tag, write in self._tags(template):
            steps.append((template[position : tag.start()], tag[1], write))
            position = tag.end()
        ending = template[position:]

        def fill(values: Mapping[str, Any]) -> str:
            text = ""
            for before, name, write in steps:
                if name not in values:
                    raise _missing(name)
                try:
                    text += before + write(values[name])
                except ValueError as error:
                    raise InputError(f'the input "{name}": {error}.') from error
            return text + ending

        return fill

    def identity(self) -> dict[str, Any]:
        declared = {
            name: [variable.type.name, variable.required, as_data(variable.default)]
            for name, variable in self.variables.items()
        }
        return {"variables": declared}

    def _tags(self, template: str) -> Iterator[tuple[re.Match[str], Writer]]:
        for tag in TAG.finditer(template):
            name, chosen = tag.groups()
            variable, rule = self.variables.get(name), "PK004"
            if variable is None:
                hint = did_you_mean(name, self.variables)
                problem, rule = f'"{name}" is not declared.{hint} Add it to [[variables]]', "PK001"
            elif chosen and chosen not in FILTERS:
                problem = f'"{chosen}" is not a filter. Use {", ".join(FILTERS)}'
            elif chosen == "csv" and not _may_be_list(variable.type):
                problem = f'csv takes a list, and "{name}" is {variable.type.name}. Remove it'
            else:
                yield tag, FILTERS[chosen] if chosen else variable.type.write
                continue
            line = template.count("\n", 0, tag.start()) + 1
            raise TemplateError(f"line {line}: {problem}.", rule)


def _may_be_list(kind: VariableType) -> bool:
    return kind.item is not None or kind.name in ("array", *_TAKE_NULL)


def _missing(name: str) -> InputError:
    return InputError(f'the input "{name}" is missing. Give it, or declare a "default".')
