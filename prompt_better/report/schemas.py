"""JSON Schemas of the files that users write, for their editors."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from prompt_better.cases import Case, GoldenFile, InputFile
from prompt_better.formats.prompt_toml import PromptToml
from prompt_better.formats.prompt_yaml import PromptYaml
from prompt_better.scoring.suite import SuiteFile
from prompt_better.settings import SettingsFile
from prompt_better.spec import PromptSpec

_MODELS: dict[str, type[BaseModel]] = {
    "prompt": PromptSpec,
    "prompt-toml": PromptToml,
    "prompt-yaml": PromptYaml,
    "evals": SuiteFile,
    "case": Case,
    "dataset-file": InputFile,
    "golden-truth": GoldenFile,
    "settings": SettingsFile,
}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if isinstance(schema.get("default"), BaseModel):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


def file_schemas() -> dict[str, dict[str, Any]]:
    return {
        f"{name}.schema.json": {"$schema": _Generator.schema_dialect}
        | model.model_json_schema(schema_generator=_Generator)
        for name, model in _MODELS.items()
    }
