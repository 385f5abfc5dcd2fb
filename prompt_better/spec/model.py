"""The one model of a prompt, whichever file it came from."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, InstanceOf, model_validator
from pydantic.json_schema import SkipJsonSchema

from prompt_better.errors import InputError
from prompt_better.files import canonical_digest, digest, parse_json
from prompt_better.spec.base import SpecPart
from prompt_better.spec.dialogue import Dialogue, Place, Turn
from prompt_better.spec.fields import FreeFormField, PromptFieldSpec, check_unique, object_schema
from prompt_better.spec.parts import Demos, InstructionsSpec, Layout, PromptConfig, PromptMetadata
from prompt_better.spec.paths import Format
from prompt_better.spec.reading import InputReader, checked, refuse_misspelling
from prompt_better.spec.template import Template
from prompt_better.spec.values import as_data, build_model, projected, to_json, to_text

if TYPE_CHECKING:
    from prompt_better.spec.checks import PromptTest
    from prompt_better.spec.contract import Contract


@cache
def _authors_layout(place: Place, kind: Format) -> Layout:
    return Layout(instructions=place, describe_fields=kind == "toml")


@dataclass(frozen=True)
class Authored:
    """What `*.prompt.toml` and `*.yaml` have and `prompt.json` has not."""

    dialogue: Dialogue
    contract: Contract
    tests: Sequence[PromptTest] = ()

    @property
    def layout(self) -> Layout:
        """The one that sends the messages as they were written."""
        return _authors_layout(self.dialogue.home, self.dialogue.dialect.format)


def _shared(part: type[SpecPart]) -> Any:
    """A default that is built once. Pydantic would copy it for every prompt."""
    return Field(default_factory=cache(part))


class PromptSpec(SpecPart):
    """A prompt: its text, typed inputs and outputs, demos and sampling settings."""

    name: str = Field(min_length=1)
    instructions: InstructionsSpec
    outputs: list[PromptFieldSpec] = Field(min_length=1)
    """In the order in which the model writes them."""
    metadata: PromptMetadata = _shared(PromptMetadata)
    config: PromptConfig = _shared(PromptConfig)
    layout: Layout = _shared(Layout)
    demos: Demos = _shared(Demos)
    as_authored: SkipJsonSchema[InstanceOf[Authored] | None] = Field(None, exclude=True, repr=False)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_unique(self.outputs)
        check_unique(self.instructions.context)
        if not self.scored_outputs:
            raise ValueError("at least one output has to be scored")
        if self.dialogue and self.instructions.prompt != self.dialogue.text:
            raise ValueError("this prompt has messages; change its text with with_fixed_text")
        for field in self.instructions.context:
            if field.default is not None and not self.dialogue:
                self._input_reader.typed(field, field.default)
        for key in ("fixed", "pool"):
            for index, demo in enumerate(getattr(self.demos, key)):
                try:
                    self.read_inputs(demo.inputs)
                    self.read_reference(demo.output)
                except InputError as error:
                    raise ValueError(f"demos.{key}[{index}]: {error}") from error
        return self

    @property
    def dialogue(self) -> Dialogue | None:
        return self.as_authored.dialogue if self.as_authored else None

    @property
    def contract(self) -> Contract | None:
        return self.as_authored.contract if self.as_authored else None

    @property
    def tests(self) -> Sequence[PromptTest]:
        return self.as_authored.tests if self.as_authored else ()

    @property
    def format(self) -> Format:
        return self.dialogue.dialect.format if self.dialogue else "json"

    @property
    def description(self) -> str:
        extra = (self.model_extra or {}) | (self.metadata.model_extra or {})
        return str(extra.get("description") or "")

    @property
    def tags(self) -> list[str]:
        tags = (self.metadata.model_extra or {}).get("tags") or []
        return [str(tag) for tag in (tags if isinstance(tags, list) else [tags])]

    @property
    def included_files(self) -> Mapping[Path, object]:
        return self.dialogue.dialect.included_files if self.dialogue else {}

    @cached_property
    def _source(self) -> tuple[Path | None, str | None]:
        """Not a private attribute, because Pydantic is slow to set and get those."""
        return None, None

    @property
    def source_path(self) -> Path | None:
        return self._source[0]

    @property
    def source_text(self) -> str | None:
        """The file as it was read, from which a rewrite keeps all that it does not change."""
        return self._source[1]

    def read_from(self, path: Path | None, text: str | None) -> Self:
        vars(self)["_source"] = path, text
        return self

    def replace(self, **changes: Any) -> Self:
        return super().replace(**changes).read_from(*self._source)

    def save_to_source(self) -> None:
        from prompt_better.spec.formats import save_spec

        if self.source_path is None:
            raise InputError(f"{self.name} was not read from a file.")
        save_spec(self, self.source_path)

    @cached_property
    def template(self) -> Template | Dialogue:
        if self.dialogue:
            return self.dialogue
        declared = [field.name for field in self.instructions.context]
        return Template.parse(self.instructions.prompt, declared)

    @property
    def placeholders(self) -> list[str]:
        return sorted(set(self.template.placeholders))

    @property
    def undeclared(self) -> list[str]:
        """Variables that a prompt with declared inputs leaves out."""
        declared = {field.name for field in self.instructions.context}
        return [name for name in self.placeholders if name not in declared] if declared else []

    @cached_property
    def inputs(self) -> list[PromptFieldSpec]:
        """The declared inputs, then a string for each placeholder that was not declared."""
        declared = {field.name for field in self.instructions.context}
        implied = [name for name in self.placeholders if name not in declared]
        if self.dialogue:  # A template either sees its declared inputs, or whatever it is given.
            free = [FreeFormField(name=name, desc="", optional=True) for name in implied]
            return self.instructions.context or [*free]
        return [*self.instructions.context, *(PromptFieldSpec(name=n, desc="") for n in implied)]

    @property
    def fields(self) -> list[PromptFieldSpec]:
        return [*self.inputs, *self.outputs]

    @cached_property
    def scored_outputs(self) -> list[PromptFieldSpec]:
        return [field for field in self.outputs if field.scored]

    @cached_property
    def output_model(self) -> type[BaseModel]:
        """What a reply has to satisfy."""
        return build_model("Output", self.outputs, strict=True)

    @cached_property
    def _reference_model(self) -> type[BaseModel]:
        return build_model("Reference", self.outputs, strict=False)

    @cached_property
    def _input_reader(self) -> InputReader:
        return InputReader(self.inputs, self.template.placeholders)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that shapes the request."""
        if self.as_authored:
            dialogue, contract = self.as_authored.dialogue, self.as_authored.contract
            parts = {"messages": dialogue.turns, "output_schema": contract.identity()}
            tuning = {"prompt_better": self.tuning} if self.tuning else {}
            return canonical_digest(parts | dialogue.dialect.identity() | tuning)
        shaping = self.model_dump(mode="json", exclude={"metadata", *(self.model_extra or ())})
        return digest(shaping)

    @property
    def tuning(self) -> dict[str, Any]:
        """What a TOML or YAML file keeps under `prompt_better`."""
        parts = {
            key: part.model_dump(
                mode="json", exclude_defaults=True, exclude=set(part.model_extra or ())
            )
            for key, part in (("config", self.config), ("demos", self.demos))
        }
        is_as_written = self.as_authored and self.layout == self.as_authored.layout
        tuning = {
            "config": parts["config"],
            "layout": not is_as_written
            and self.layout.model_dump(include=set(Layout.model_fields)),
            "outputs": self.contract and self.contract.edits(self.outputs),
            "demos": parts["demos"],
        }
        return {key: value for key, value in tuning.items() if value}

    @cached_property
    def is_bare(self) -> bool:
        """Whether the reply is text or free JSON, rather than an object of the outputs."""
        return self.contract is not None and self.contract.is_bare(self.outputs)

    def response_schema(self) -> dict[str, Any] | None:
        """What is sent. Servers take only the schema of an object."""
        schema = self.to_json_schema()
        if self.is_bare and (schema["strict"] or schema["schema"].get("type") != "object"):
            return None
        return schema

    def to_json_schema(self) -> dict[str, Any]:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64]
        if self.contract and not self.contract.is_exact:
            return {"name": name, "strict": False, "schema": self.contract.loose(self.outputs)}
        return {"name": name, "strict": True, "schema": object_schema(self.outputs)}

    def with_fixed_text(self, text: str) -> Self:
        if isinstance(self.template, Dialogue):
            return self._with_dialogue(self.template.with_fixed(text))
        prompt = self.template.with_fixed(text, [field.name for field in self.inputs])
        return self.replace(instructions=self.instructions.replace(prompt=prompt))

    def with_class(self, model: type[BaseModel]) -> Self:
        """The same messages, asking for an instance of `model`."""
        from prompt_better.spec.contract import contract_of_class

        assert self.as_authored
        authored = replace(self.as_authored, contract=contract_of_class(model))
        return self.replace(as_authored=authored, outputs=authored.contract.fields, demos=None)

    def _with_dialogue(self, dialogue: Dialogue) -> Self:
        assert self.as_authored
        authored = replace(self.as_authored, dialogue=dialogue)
        layout = authored.layout if self.layout == self.as_authored.layout else self.layout
        instructions = self.instructions.replace(prompt=dialogue.text)
        return self.replace(instructions=instructions, as_authored=authored, layout=layout)

    def input_from_text(self, name: str, text: str) -> Any:
        """A cell of a table or a `--set` value, as the type of its input."""
        field = next((field for field in self.inputs if field.name == name), None)
        if field is None or not self.dialogue or field.type in ("string", "date", "datetime"):
            return text
        try:
            return parse_json(text.lower() if field.type == "boolean" else text, name)
        except InputError:
            return text

    def read_inputs(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The inputs that have a value, typed and in declared order."""
        if self.dialogue:
            bound = self.dialogue.dialect.bind(values)
            return {
                field.name: as_data(bound[field.name])
                for field in self.inputs
                if field.name in bound
            }
        return self._input_reader.read(values)

    def read_reference(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """An expected output, typed and in declared order. Other keys are left out."""
        known = {field.name: values[field.name] for field in self.outputs if field.name in values}
        if self.contract:
            known = projected(self.outputs, values)
        for field in self.outputs:
            if field.name not in values:
                refuse_misspelling("output", field.name, values.keys() - known)
        return checked(self._reference_model, known, "output")

    def reply_text(self, output: Mapping[str, Any]) -> str:
        """An output as the model should write it."""
        if not self.is_bare:
            return to_json(output)
        (field,) = self.outputs
        return (to_json if isinstance(field, FreeFormField) else to_text)(output[field.name])

    def build_instructions(
        self, values: Mapping[str, Any], template_override: str | None = None
    ) -> str:
        """The whole template and its inputs as one text."""
        spec = self
        if dialogue := self.dialogue:
            turns = dialogue.turns if template_override is None else [Turn("", template_override)]
            bound = dialogue.dialect.bind(values)
            filled = (dialogue.dialect.compile(turn.template)(bound) for turn in turns)
            return "\n\n".join(text for text in filled if text.strip())
        if template_override is not None:
            instructions = self.instructions.replace(prompt=template_override)
            spec = self.replace(instructions=instructions, demos=Demos())
        texts = {name: to_text(value) for name, value in spec.read_inputs(values).items()}
        assert isinstance(spec.template, Template)
        return spec.template.fill(texts, with_fixed=True)
