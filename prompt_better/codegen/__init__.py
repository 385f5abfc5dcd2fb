"""A prompt becomes source code that sends the request that was measured."""

from prompt_better.codegen.job import LANGUAGES, generate, generate_from_json
from prompt_better.codegen.kotlin import KotlinOptions
from prompt_better.codegen.output import Change

__all__ = ["LANGUAGES", "Change", "KotlinOptions", "generate", "generate_from_json"]
