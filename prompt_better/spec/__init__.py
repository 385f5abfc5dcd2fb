"""What a prompt is. This package knows no file format."""

from prompt_better.spec.fields import PromptFieldSpec
from prompt_better.spec.guide import FieldRule, Guide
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
    "FieldRule",
    "Guide",
    "InstructionsSpec",
    "Layout",
    "Message",
    "PromptConfig",
    "PromptFieldSpec",
    "PromptMetadata",
    "PromptSpec",
]
