"""A spec's text, inputs and outputs as a new document of each format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prompt_better.errors import InputError
from prompt_better.spec.convert.pieces import Pieces, spelled
from prompt_better.spec.dialogue import Turn
from prompt_better.spec.fields import FreeFormField, PromptFieldSpec
from prompt_better.spec.formats.prompt_toml import SPEC_VERSION
from prompt_better.spec.formats.prompt_yaml import messages_as_written
from prompt_better.spec.model import PromptSpec

Messages = Sequence[tuple[str, Pieces]]
Document = dict[str, Any]


def as_json(spec: PromptSpec, messages: Messages) -> Document:
    """The author's messages become one template, whose fixed text is the system message."""
    _check_roles(messages, "prompt.json")
    context = [
        PromptFieldSpec(name=f.name, desc=f.desc, optional=f.optional) if _is_free(f) else f
        for f in spec.inputs
    ]
    prompt = "\n\n".join(spelled(pieces, "json", set()).rstrip() for _, pieces in messages)
    return {
        "name": spec.name,
        "instructions": {"prompt": prompt, "context": _written(context)},
        "outputs": _written(_described(spec.outputs, "prompt.json")),
        "metadata": _metadata(spec)
        | {"version": spec.metadata.version, "description": spec.description},
        "layout": spec.layout.model_dump(),
    }


def as_toml(spec: PromptSpec, messages: Messages) -> Document:
    _check_roles(messages, "TOML")
    used = {piece.name for _, pieces in messages for piece in pieces if not isinstance(piece, str)}
    is_text = spec.contract is not None and spec.contract.kind == "text"
    document = {
        "metadata": {
            "spec_version": SPEC_VERSION,
            "name": spec.name,
            "description": spec.description or spec.name,
            "version": spec.metadata.version,
            "output": "String" if is_text else "prompt_ninja.JsonObjectOutput",
        },
        "llm_model": {"provider": "settings", "name": "student"},
        "prompt": {role: spelled(pieces, "toml", set()) for role, pieces in messages},
        "variables": [_variable(field, field.name in used) for field in spec.inputs],
    }
    outputs = spec.tuning.get("outputs") if is_text else None
    if not (is_text or spec.is_bare):
        outputs = _written(_described(spec.outputs, "TOML"))
    return document | ({"prompt_better": {"outputs": outputs}} if outputs else {})


def as_yaml(spec: PromptSpec, messages: Messages) -> Document:
    may_be_absent = {f.name for f in spec.inputs if f.optional and f.default is None}
    turns = [Turn(role, spelled(pieces, "yaml", may_be_absent)) for role, pieces in messages]
    document = {
        "name": spec.name,
        "description": spec.description,
        "version": spec.metadata.version,
    }
    parts = {
        "input_schema": spec.inputs and _input_schema(spec.inputs),
        "output_schema": (sent := spec.response_schema()) and sent["schema"],
        "metadata": _metadata(spec),
    }
    return document | messages_as_written(turns) | {k: part for k, part in parts.items() if part}


def _check_roles(messages: Messages, target: str) -> None:
    if [role for role, _ in messages] not in (["system"], ["user"], ["system", "user"]):
        raise InputError(
            f"{target} holds one system and one user message. Make demos of the others."
        )


def _is_free(field: PromptFieldSpec) -> bool:
    return isinstance(field, FreeFormField) or any(map(_is_free, field.fields or []))


def _described(outputs: Sequence[PromptFieldSpec], target: str) -> Sequence[PromptFieldSpec]:
    for field in filter(_is_free, outputs):
        raise InputError(
            f'the output "{field.name}" is free-form JSON, which a field in {target} cannot '
            "describe. Give it a plain type, a list or named members."
        )
    return outputs


def _written(fields: Sequence[PromptFieldSpec]) -> list[Document]:
    return [field.model_dump(mode="json", exclude_defaults=True) for field in fields]


def _metadata(spec: PromptSpec) -> Document:
    about = spec.metadata.model_dump(mode="json", exclude_defaults=True)
    return {k: v for k, v in about.items() if k not in ("version", "description") and v != []}


def _variable(field: PromptFieldSpec, is_used: bool) -> Document:
    kind: str = "json" if field.value_type == "object" else field.value_type
    if isinstance(field, FreeFormField):
        kind = "dynamic"
    variable = {
        "name": field.name,
        "type": f"list[{kind}]" if field.is_array else kind,
        "required": is_used and not field.optional,
        "description": field.desc,
    }
    default = (
        "" if field.default is None and field.optional and field.type == "string" else field.default
    )
    return variable | ({} if default is None else {"default": default})


def _input_schema(inputs: Sequence[PromptFieldSpec]) -> Document:
    properties = {}
    for field in inputs:
        schema = field.replace(optional=False).json_schema() | {"default": field.default}
        properties[field.name] = {
            k: v for k, v in schema.items() if v is not None and (v != "" or k == "default")
        }
    required = [field.name for field in inputs if not field.optional and field.default is None]
    return {"type": "object", "properties": properties, "required": required}
