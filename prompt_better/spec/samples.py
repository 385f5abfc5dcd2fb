"""Stand-in inputs, for looking at a prompt when none are given."""

from __future__ import annotations

from typing import Any

from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.model import PromptSpec

_BY_TYPE = {"integer": 1, "number": 1.5, "boolean": True, "object": {}}
_BY_TYPE |= {"date": "2026-07-24", "datetime": "2026-07-24T09:30:00"}


def sample_inputs(spec: PromptSpec, *, optional: bool = True) -> dict[str, Any]:
    return {f.name: _sample(f) for f in spec.inputs if optional or not f.optional}


def _sample(field: PromptFieldSpec) -> Any:
    if field.default is not None:
        return field.default
    value: Any = _BY_TYPE.get(field.value_type, f"<{field.name}>")
    if field.fields:
        value = {member.name: _sample(member) for member in field.fields}
    elif field.enum:
        value = field.enum[0]
    elif (bound := field.maximum if field.minimum is None else field.minimum) is not None:
        value = bound
    elif getattr(field, "shape", {}).get("type") == "array":
        value = []
    return [value] * (field.min_count or field.max_count or 2) if field.is_array else value
