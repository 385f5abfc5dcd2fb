"""The fields that an authored JSON Schema describes."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError

from prompt_better.spec.fields import FreeFormField, PromptFieldSpec
from prompt_better.spec.json_schema import ANNOTATIONS, AuthoredSchema, Schema

_KINDS = {"date": "date", "date-time": "datetime"}
_SCALARS = ("string", "integer", "number", "boolean")
_DEEPEST = 6


class SchemaFields:
    def __init__(self, schema: AuthoredSchema) -> None:
        self._schema = schema
        self.is_exact = True
        """Whether the fields say all that the schema does."""
        self._open: list[Any] = []
        self.fields = self._members(schema.resolve(schema.root))

    def _members(self, node: Schema) -> list[PromptFieldSpec]:
        self._uses(node, "properties", "required", "additionalProperties")
        self.is_exact &= node.get("additionalProperties", False) is False
        required, properties = node.get("required", []), node.get("properties", {})
        self._open.append(properties)
        members = [self._field(name, part, name in required) for name, part in properties.items()]
        self._open.pop()
        return members

    def _field(self, name: str, part: Any, is_required: bool) -> PromptFieldSpec:
        node, is_nullable = self._schema.unwrap(part)
        default = node.get("default")
        # An absent list is read as empty, and an absent value as its default.
        has_stand_in = default is not None or node.get("type") == "array"
        keys = {
            "name": name,
            "desc": node.get("description", ""),
            "optional": is_nullable or not (is_required or has_stand_in),
        } | ({} if default is None else {"default": default})
        if shape := self._shape(node):
            try:
                return PromptFieldSpec(**keys, **shape)
            except ValidationError:
                pass  # Such as an enum of mixed types.
        self.is_exact = False
        return FreeFormField(**keys | {"optional": is_nullable or not is_required}, shape=node)

    def _shape(self, node: Schema) -> dict[str, Any] | None:
        if node.get("type") != "array":
            return self._value(node)
        self._uses(node, "items", "minItems", "maxItems")
        item, is_nullable = self._schema.unwrap(node.get("items", {}))
        if is_nullable or not (value := self._value(item)):
            return None
        counts = {"min_count": node.get("minItems"), "max_count": node.get("maxItems")}
        return value | {"type": "array", "items": value["type"]} | counts

    def _value(self, node: Schema) -> dict[str, Any] | None:
        labels = [node["const"]] if "const" in node else node.get("enum")
        kind = node.get("type") or (labels and {str: "string", int: "integer"}.get(type(labels[0])))
        if kind == "object" and (properties := node.get("properties")):
            if len(self._open) > _DEEPEST or any(properties is seen for seen in self._open):
                return None
            return {"type": "object", "fields": self._members(node)}
        if kind not in _SCALARS:
            return None
        if kind == "string" and str(node.get("format")) in _KINDS:
            self._uses(node, "format")
            return {"type": _KINDS[node["format"]]}
        if labels and kind in ("string", "integer"):
            self._uses(node, "enum", "const")
            return {"type": kind, "enum": labels}
        self._uses(node, "minimum", "maximum")
        return {"type": kind} | {key: node[key] for key in ("minimum", "maximum") if key in node}

    def _uses(self, node: Schema, *keywords: str) -> None:
        self.is_exact &= not node.keys() - ANNOTATIONS - {"type", *keywords}
