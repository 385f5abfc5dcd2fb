"""The templates of `*.prompt.toml`: `{{name}}` and `{{name | filter}}`, and nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prompt_better.errors import InputError, TemplateError
from prompt_better.files import did_you_mean
from prompt_better.formats.dialogue import Dialect
from prompt_better.formats.variables import VariableType
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.tree import Block, Node, filler
from prompt_better.spec.values import as_data

TAG = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*(?:\|\s*([A-Za-z_]\w*)\s*)?\}\}", re.ASCII)
FILTERS = ("str", "repr", "json", "csv")
_DATA = ("string", "integer", "number", "boolean", "dict", "json", "array", "dynamic")
_PORTABLE_DATES = {("date", "str"), ("date", "json"), ("list[date]", "csv"), ("list[date]", "json")}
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


class FilterDialect(Dialect):
    def __init__(self, variables: Sequence[Variable]) -> None:
        self.format, self.schema, self.includes, self.included_files = "toml", None, {}, {}
        self.variables = {variable.name: variable for variable in variables}
        self.fields = [variable.field() for variable in variables]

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

    def block(self, template: str) -> Block:
        block: Block = []
        position = 0
        for tag, style in self._tags(template):
            block += [["text", template[position : tag.start()]], self._statement(tag, style)]
            position = tag.end()
        return [node for node in (*block, ["text", template[position:]]) if node[1]]

    def _statement(self, tag: re.Match[str], style: str) -> Node:
        kind, value = self.variables[tag[1]].type, ["name", tag[1]]
        is_moment = kind.name == "datetime" and style in ("str", "json")
        if is_moment:
            value = ["moment", value, ["const", " " if style == "str" else "T"]]
        printed = ["print", value if style == "str" else [style, value]]
        if is_moment or _is_data(kind) or (kind.name, style) in _PORTABLE_DATES:
            return printed
        line = tag.string.count("\n", 0, tag.start()) + 1
        reason = (
            f"line {line}, {tag[0]}: only Python writes a {kind.name} this way. "
            "Declare it as a string, or as json."
        )
        return ["python", reason, filler([printed])]

    def identity(self) -> dict[str, Any]:
        declared = {
            name: [variable.type.name, variable.required, as_data(variable.default)]
            for name, variable in self.variables.items()
        }
        return {"variables": declared}

    def _tags(self, template: str) -> Iterator[tuple[re.Match[str], str]]:
        """Each tag, with its filter or else the usual one for its type."""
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
                yield tag, chosen or variable.type.style
                continue
            line = template.count("\n", 0, tag.start()) + 1
            raise TemplateError(f"line {line}: {problem}.", rule)


def _is_data(kind: VariableType) -> bool:
    return _is_data(kind.item) if kind.item else kind.name in _DATA


def _may_be_list(kind: VariableType) -> bool:
    return kind.item is not None or kind.name in ("array", *_TAKE_NULL)


def _missing(name: str) -> InputError:
    return InputError(f'the input "{name}" is missing. Give it, or declare a "default".')
