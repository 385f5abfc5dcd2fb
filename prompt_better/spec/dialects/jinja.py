"""The templates of `*.yaml`. Those with only `{{ name }}` in them never load Jinja."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from prompt_better.errors import InputError
from prompt_better.spec.dialects.input_schema import InputSchema
from prompt_better.spec.dialects.partials import Partials
from prompt_better.spec.dialogue import Fill
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.values import as_template_data

if TYPE_CHECKING:
    from prompt_better.spec.dialects.sandbox import Sandbox

_OPENER = re.compile(r"\{(?=[{%#])")
_NAME = re.compile(r"\{\{ *([A-Za-z_]\w*) *\}\}", re.ASCII)
_JINJAS_OWN = frozenset(
    {"true", "false", "none", "True", "False", "None", "not", "self"}
    | {"range", "dict", "cycler", "joiner", "namespace"}
)


class JinjaDialect:
    format: Literal["yaml"] = "yaml"

    def __init__(self, inputs: InputSchema | None, partials: Partials) -> None:
        self.inputs, self.partials = inputs, partials
        self.dependencies: dict[str, str] = {}
        self.schema = inputs.schema if inputs else None
        self._names: dict[str, frozenset[str]] = {}
        self._fills: dict[str, Fill] = {}

    @property
    def fields(self) -> list[PromptFieldSpec]:
        return self.inputs.fields if self.inputs else []

    @property
    def included_files(self) -> Mapping[Path, object]:
        return dict(self.partials.stamps)

    def bind(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if self.inputs:
            return self.inputs.read(values)
        return {name: as_template_data(value) for name, value in values.items()}

    def names(self, template: str) -> frozenset[str]:
        if template not in self._names:
            if pieces := _plain_pieces(template):
                self._names[template] = frozenset(pieces[1::2])
            else:
                from prompt_better.spec.dialects.survey import survey

                self._names[template] = survey(template, self.partials, self.dependencies)
        return self._names[template]

    def first_tag(self, template: str) -> int | None:
        opener = _OPENER.search(template)
        return opener.start() if opener else None

    def literal(self, text: str) -> str:
        return _OPENER.sub("{ ", _NAME.sub(r"\1", text))

    def compile(self, template: str) -> Fill:
        if template not in self._fills:
            pieces = _plain_pieces(template)
            self._fills[template] = _joining(pieces) if pieces else self._sandbox.fill_for(template)
        return self._fills[template]

    def identity(self) -> dict[str, Any]:
        return {
            "input_schema": self.inputs.written if self.inputs else {},
            "dependencies": sorted(
                [name, hashlib.sha256(text.encode()).hexdigest()]
                for name, text in self.dependencies.items()
            ),
        }

    @cached_property
    def _sandbox(self) -> Sandbox:
        from prompt_better.spec.dialects.sandbox import Sandbox

        return Sandbox(self.partials)


def _plain_pieces(template: str) -> list[str] | None:
    """Text at even positions and names at odd ones, if there is nothing else in the template."""
    if "\r" in template or "{{{" in template:
        return None
    pieces = _NAME.split(template.removesuffix("\n"))
    is_plain = _JINJAS_OWN.isdisjoint(pieces[1::2]) and not any(map(_OPENER.search, pieces[::2]))
    return pieces if is_plain else None


def _joining(pieces: list[str]) -> Fill:
    steps, ending = list(zip(pieces[::2], pieces[1::2], strict=False)), pieces[-1]

    def fill(values: Mapping[str, Any]) -> str:
        text = ""
        for before, name in steps:
            if name not in values:
                raise InputError(f"'{name}' is undefined. Give it, and declare it as an input.")
            text += before + str(values[name])
        return text + ending

    return fill
