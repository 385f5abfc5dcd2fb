"""What plug-ins and scripts import to work with prompts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from prompt_better.cases import Case
from prompt_better.codegen import generate_from_json
from prompt_better.optimize.signature import build_dspy_signature, prediction_to_dict, to_example
from prompt_better.spec import (
    InstructionsSpec,
    PromptConfig,
    PromptFieldSpec,
    PromptMetadata,
    PromptSpec,
    list_prompts,
    load_prompt_specs,
    preview_schema,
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
