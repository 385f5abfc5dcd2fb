"""Prompts as files: JSON, TOML and YAML. No other package asks which one a prompt came from."""

from prompt_better.formats.companions import companion_files
from prompt_better.formats.discovery import select_prompt, select_prompts
from prompt_better.formats.prompt_files import dumps_spec, load_spec, loads_spec, reread, save_spec

__all__ = [
    "companion_files",
    "dumps_spec",
    "load_spec",
    "loads_spec",
    "reread",
    "save_spec",
    "select_prompt",
    "select_prompts",
]
