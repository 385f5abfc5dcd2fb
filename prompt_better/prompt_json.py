"""The names of prompt-better 0.1.2 for prompts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from prompt_better.cases import Case
from prompt_better.codegen import generate_from_json
from prompt_better.formats.discovery import list_prompts, load_prompt_specs, preview_schema
from prompt_better.search.signature import build_dspy_signature, prediction_to_dict, to_example
from prompt_better.spec import (
    InstructionsSpec,
    PromptConfig,
    PromptFieldSpec,
    PromptMetadata,
    PromptSpec,
)

__all__ = [
    "InstructionsSpec",
    "PromptConfig",
    "PromptFieldSpec",
    "PromptMetadata",
    "PromptSpec",
    "build_dspy_signature",
    "generate_from_json",
    "list_prompts",
    "load_prompt_specs",
    "prediction_to_dict",
    "preview_schema",
    "to_dspy_examples",
]


def to_dspy_examples(
    dspy: object, examples: Iterable[Case], spec: PromptSpec, specs: Mapping[str, PromptSpec]
) -> list[Any]:
    """Cases as `dspy.Example`s for the module that `compile` is given."""
    return [to_example(spec, example.fit(spec, specs)) for example in examples]
