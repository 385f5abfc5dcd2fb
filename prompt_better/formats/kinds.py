"""Which format a file or a prompt is in. Only this package may ask."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from prompt_better.formats.dialogue import Dialogue
from prompt_better.spec import PromptSpec

Format = Literal["json", "toml", "yaml"]


def format_of(path: Path) -> Format:
    name = path.name.lower()
    return (
        "toml" if name.endswith(".toml") else "yaml" if name.endswith((".yaml", ".yml")) else "json"
    )


def format_of_spec(spec: PromptSpec) -> Format:
    return spec.template.dialect.format if isinstance(spec.template, Dialogue) else "json"
