"""The templates of `*.prompt.toml`."""

from __future__ import annotations

from typing import Any

from prompt_better.errors import InputError
from prompt_better.spec.dialects.filters import TAG, FilterDialect
from prompt_better.spec.dialects.variables import FILTERS, VariableType

_STYLES = {write: style for style, write in FILTERS.items()}
_DATA = ("string", "integer", "number", "boolean", "dict", "json", "array", "dynamic")


def filters_block(template: str, dialect: FilterDialect) -> list[Any]:
    block: list[Any] = []
    position = 0
    for tag in TAG.finditer(template):
        kind = dialect.variables[tag[1]].type
        written = _written(["name", tag[1]], kind, tag[2] or _STYLES[kind.write])
        if written is None:
            line = template.count("\n", 0, tag.start()) + 1
            raise InputError(
                f"line {line}, {tag[0]}: only Python writes a {kind.name} this way. "
                "Declare it as a string, or as json."
            )
        block += [["text", template[position : tag.start()]], ["print", written]]
        position = tag.end()
    return [node for node in (*block, ["text", template[position:]]) if node[1]]


def _written(value: list[Any], kind: VariableType, style: str) -> list[Any] | None:
    if kind.name == "datetime" and style in ("str", "json"):
        value = ["moment", value, ["const", " " if style == "str" else "T"]]
    elif not _is_data(kind) and (kind.name, style) not in (
        *(("date", "str"), ("date", "json")),
        *(("list[date]", "csv"), ("list[date]", "json")),
    ):
        return None
    if style == "csv":
        return ["join", value, ["const", ", "]]
    return value if style == "str" else [style, value]


def _is_data(kind: VariableType) -> bool:
    return _is_data(kind.item) if kind.item else kind.name in _DATA
