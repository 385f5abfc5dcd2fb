"""What a prompt is."""

from prompt_better.spec.discovery import (
    find_prompt_files,
    list_prompts,
    load_prompt_specs,
    preview_schema,
    select_prompts,
)
from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.formats import load_spec, save_spec
from prompt_better.spec.model import PromptSpec
from prompt_better.spec.parts import (
    Demo,
    Demos,
    InstructionsSpec,
    Layout,
    Message,
    PromptConfig,
    PromptMetadata,
)

__all__ = [
    "Demo",
    "Demos",
    "InstructionsSpec",
    "Layout",
    "Message",
    "PromptConfig",
    "PromptFieldSpec",
    "PromptMetadata",
    "PromptSpec",
    "find_prompt_files",
    "list_prompts",
    "load_prompt_specs",
    "load_spec",
    "preview_schema",
    "save_spec",
    "select_prompts",
]
