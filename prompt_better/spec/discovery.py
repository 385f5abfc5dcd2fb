"""Finding the prompts of a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prompt_better.errors import InputError
from prompt_better.files import did_you_mean
from prompt_better.spec.formats import load_spec
from prompt_better.spec.model import PromptSpec

ALL = "ALL"


def find_prompt_files(prompts_dir: Path | str) -> list[Path]:
    if not Path(prompts_dir).is_dir():
        raise InputError(
            f"{prompts_dir}: no such folder. Name yours with --prompts-dir, "
            "or start one with: prompt-better init"
        )
    return sorted(Path(prompts_dir).rglob("prompt.json"))


def load_prompt_specs(prompts_dir: Path | str) -> dict[str, PromptSpec]:
    specs: dict[str, PromptSpec] = {}
    for path in find_prompt_files(prompts_dir):
        _add(specs, path)
    return specs


def check_prompts(prompts_dir: Path) -> dict[Path, str | None]:
    """Each prompt file, with its problem if it has one."""
    specs: dict[str, PromptSpec] = {}
    problems: dict[Path, str | None] = {}
    for path in find_prompt_files(prompts_dir):
        try:
            _add(specs, path)
            problems[path] = None
        except InputError as error:
            problems[path] = str(error)
    return problems


def _add(specs: dict[str, PromptSpec], path: Path) -> None:
    spec = load_spec(path)
    if other := specs.get(spec.name):
        raise InputError(
            f'{path}: "{spec.name}" is also the name of {other.source_path}. Rename one.'
        )
    specs[spec.name] = spec


def select_prompts(
    prompts_dir: Path, name: str | None
) -> tuple[list[PromptSpec], Mapping[str, PromptSpec]]:
    """The prompts that a name, a path, `ALL` or nothing stands for, and all known prompts."""
    if name and (Path(name).is_file() or name.endswith(".json")):
        spec = load_spec(Path(name))
        others = load_prompt_specs(prompts_dir) if prompts_dir.is_dir() else {}
        return [spec], others | {spec.name: spec}
    specs = load_prompt_specs(prompts_dir)
    if not specs:
        raise InputError(f"{prompts_dir}: there is no prompt.json in this folder or below it.")
    if name == ALL or (name is None and len(specs) == 1):
        return list(specs.values()), specs
    if name in specs:
        return [specs[name]], specs
    problem = f'No prompt is named "{name}".{did_you_mean(name, specs)} ' if name else ""
    raise InputError(f"{problem}Choose with --prompt: {', '.join(specs)} or {ALL}.")


def select_prompt(
    prompts_dir: Path, name: str | None
) -> tuple[PromptSpec, Mapping[str, PromptSpec]]:
    chosen, specs = select_prompts(prompts_dir, name)
    if len(chosen) > 1:
        raise InputError(f"This takes one prompt. Choose with --prompt: {', '.join(specs)}.")
    return chosen[0], specs


def list_prompts(prompts_dir: Path | str) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "template_symbol": "instructions",
            "placeholders": spec.placeholders,
            "fields": [field.name for field in spec.fields],
        }
        for name, spec in sorted(load_prompt_specs(prompts_dir).items())
    ]


def preview_schema(prompts_dir: Path | str, name: str | None) -> dict[str, Any]:
    chosen, _ = select_prompts(Path(prompts_dir), name)
    schemas = {spec.name: spec.to_json_schema() for spec in chosen}
    return schemas if name == ALL else schemas[chosen[0].name]
