"""The `input_schema` of `*.yaml`: type strings or a JSON Schema, read with one set of rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from prompt_better.errors import InputError
from prompt_better.files import did_you_mean, path_of
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.json_schema import (
    ANNOTATIONS,
    JSON_TYPES,
    AuthoredSchema,
    Schema,
    SchemaFields,
)
from prompt_better.spec.values import as_template_data

Reader = Callable[[Any], Any]

_TYPES: dict[str, type] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "array": list,
    "object": dict,
}
_TYPE_STRINGS = {python.__name__: name for name, python in _TYPES.items()}
_READ_HERE = ANNOTATIONS | {"type", "properties", "required", "items", "enum"}


class _Mismatch(Exception):
    def __init__(self, reason: str, *steps: Any) -> None:
        self.reason, self.steps = reason, steps


class InputSchema:
    def __init__(self, written: Schema) -> None:
        self.written = written
        is_json_schema = (
            isinstance(written.get("properties"), dict)
            or "$schema" in written
            or written.get("type") in JSON_TYPES
        )
        self.schema = (
            AuthoredSchema(written)
            if is_json_schema
            else AuthoredSchema(_from_type_strings(written), is_ours=True)
        )
        self.fields: list[PromptFieldSpec] = SchemaFields(self.schema).fields
        self._readers: dict[int, tuple[Any, Reader]] = {}

    def read(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Coerced as Pydantic's lax mode does. An optional input that is left out is None."""
        try:
            return self._read(values)  # type: ignore[no-any-return]
        except _Mismatch as mismatch:
            subject = f'the input "{path_of(mismatch.steps)}"' if mismatch.steps else "the inputs"
            raise InputError(f"{subject}: {mismatch.reason}".rstrip(".") + ".") from None

    @cached_property
    def _read(self) -> Reader:
        return self._reader(self.schema.root | {"type": "object"})

    def _reader(self, part: Any) -> Reader:
        node, is_nullable = self.schema.unwrap(part)
        kind, labels = node.get("type"), node.get("enum")
        constraints = {key: value for key, value in node.items() if key not in _READ_HERE}
        if constraints:
            constraints["properties"] = dict.fromkeys(node.get("properties", ()), True)
        if node.get("properties"):
            coerce = self._members(node, constraints)
            constraints = {}
        elif kind == "array" and isinstance(node.get("items"), dict):
            coerce = self._items(node["items"])
        else:
            coerce = _coercer(tuple(kind) if isinstance(kind, list) else (kind,))
        if not (labels or constraints or is_nullable):
            return coerce

        def read(value: Any) -> Any:
            if value is None and is_nullable:
                return None
            value = coerce(value)
            if labels and value not in labels:
                raise _Mismatch(f"should be one of {labels}, not {value!r:.60}")
            self._enforce(constraints, value)
            return value

        return read

    def _enforce(self, constraints: Schema, value: Any) -> None:
        if constraints and (problem := self.schema.problem(value, constraints)):
            raise _Mismatch(problem[1], *problem[0])

    def _read_at(self, step: Any, part: Any, value: Any) -> Any:
        """Readers are built on first use, since a schema may refer to itself."""
        if (known := self._readers.get(id(part))) is None:
            known = self._readers[id(part)] = part, self._reader(part)
        try:
            return known[1](value)
        except _Mismatch as mismatch:
            raise _Mismatch(mismatch.reason, step, *mismatch.steps) from None

    def _items(self, part: Schema) -> Reader:
        def read(value: Any) -> list[Any]:
            items = value if type(value) is list else _coercer(("array",))(value)
            return [self._read_at(index, part, item) for index, item in enumerate(items)]

        return read

    def _members(self, node: Schema, constraints: Schema) -> Reader:
        members = [
            (name, part, name in node.get("required", ()), self.schema.resolve(part).get("default"))
            for name, part in node["properties"].items()
        ]

        def read(value: Any) -> dict[str, Any]:
            if type(value) is not dict:
                value = _coercer(("object",))(as_template_data(value))
            found = {}
            for name, part, is_required, default in members:
                given = value.get(name)
                if given is not None or (is_required and name in value):
                    found[name] = self._read_at(name, part, given)
                elif is_required and default is None:
                    hint = did_you_mean(name, map(str, value.keys() - node["properties"].keys()))
                    raise _Mismatch(f"it is missing.{hint} Give it, or make it optional", name)
                else:
                    found[name] = None if name in value else as_template_data(default)
            if constraints:
                self._enforce(
                    constraints, {k: found.get(k, v) for k, v in value.items() if v is not None}
                )
            return found

        return read


@cache
def _coercer(kinds: tuple[str | None, ...]) -> Reader:
    types = [_TYPES[kind] for kind in kinds if kind in _TYPES]
    if not types:
        return as_template_data
    union: Any = types[0]
    for other in types[1:]:
        union |= other

    @cache
    def adapter() -> TypeAdapter[Any]:
        return TypeAdapter(union)

    def coerce(value: Any) -> Any:
        if type(value) not in types:
            try:
                value = adapter().validate_python(value)
            except ValidationError as error:
                reason = error.errors()[0]["msg"].removeprefix("Input ")
                raise _Mismatch(f"{reason}, not {value!r:.60}") from None
        return as_template_data(value)

    return coerce


def _from_type_strings(written: Schema) -> Schema:
    properties, required = {}, []
    for name, word in written.items():
        base, *others = (part.strip() for part in str(word).split("|"))
        if base not in _TYPE_STRINGS or others not in ([], ["None"]):
            raise InputError(
                f'{name}: "{word}" is not a type.{did_you_mean(base, _TYPE_STRINGS)} Use '
                f'{", ".join(_TYPE_STRINGS)}, with " | None" if it is optional, or a JSON Schema.'
            )
        properties[name] = {
            "type": [_TYPE_STRINGS[base], "null"] if others else _TYPE_STRINGS[base]
        }
        required += [] if others else [name]
    return {"type": "object", "properties": properties, "required": required}
