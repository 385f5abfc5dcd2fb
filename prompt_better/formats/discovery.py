"""Finding the prompts that a command is about."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

from prompt_better.errors import InputError
from prompt_better.formats.catalog import Catalog
from prompt_better.formats.kinds import format_of_spec
from prompt_better.formats.paths import PROMPT_JSON, SUFFIXES, root_of
from prompt_better.formats.prompt_files import load_spec
from prompt_better.spec.model import PromptSpec

ALL = "ALL"
Loaded = dict[Path, PromptSpec | InputError]


def find_prompt_files(prompts_dir: Path | str) -> list[Path]:
    return sorted(Catalog(prompts_dir).paths().values(), key=attrgetter("parts"))


def load_each(target: Path, prompts_dir: Path | None = None) -> Loaded:
    """A file, or each prompt of a folder: loaded, or with the reason why it cannot be."""
    if not target.is_dir() and (target.is_file() or target.name.endswith(SUFFIXES)):
        files, root = [target], root_for(target, prompts_dir)
    else:
        files, root = find_prompt_files(target), root_for(target / "any", prompts_dir)
    loaded: Loaded = {}
    taken: dict[str, Path] = {}
    for path in files:
        try:
            spec = loaded[path] = load_spec(path, root)
            # The other formats keep several versions under one name.
            if path.name == PROMPT_JSON and taken.setdefault(spec.name, path) != path:
                raise InputError(
                    f'{path}: "{spec.name}" is also the name of {taken[spec.name]}. Rename one.'
                )
        except InputError as error:
            loaded[path] = error
    return loaded


def root_for(path: Path, prompts_dir: Path | None) -> Path:
    is_inside = prompts_dir and path.absolute().is_relative_to(prompts_dir.absolute())
    return prompts_dir if prompts_dir and is_inside else root_of(path)


def load_prompt_specs(prompts_dir: Path | str, *, strict: bool = True) -> dict[str, PromptSpec]:
    """By name, or by id where a name is shared. Unless `strict`, only `prompt.json` has to load."""
    folder, specs = Path(prompts_dir), {}
    for path, loaded in load_each(folder, folder).items():
        if isinstance(loaded, PromptSpec):
            specs[path] = loaded
        elif strict or path.name == PROMPT_JSON:
            raise loaded
    counts = Counter(spec.name for spec in specs.values())
    is_shared = len(counts) < len(specs)
    ids = {path: key for key, path in Catalog(folder).paths().items()} if is_shared else {}
    return {spec.name if counts[spec.name] == 1 else ids[p]: spec for p, spec in specs.items()}


@dataclass(frozen=True)
class WithOthers(Mapping[str, PromptSpec]):
    """A prompt and those of the folder, which are read only if a case's history names one."""

    spec: PromptSpec
    folder: Path

    @cached_property
    def _all(self) -> dict[str, PromptSpec]:
        others = load_prompt_specs(self.folder, strict=False) if self.folder.is_dir() else {}
        return others | {self.spec.name: self.spec}

    def __getitem__(self, name: str) -> PromptSpec:
        return self._all[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


def select_prompts(
    prompts_dir: Path, name: str | None
) -> tuple[list[PromptSpec], Mapping[str, PromptSpec]]:
    """The prompts that a name, id, path, `ALL` or nothing stands for, and all known prompts."""
    if name and (Path(name).is_file() or name.endswith(SUFFIXES)):
        spec = load_spec(Path(name), root_for(Path(name), prompts_dir))
        return [spec], WithOthers(spec, prompts_dir)
    catalog = Catalog(prompts_dir)
    if name and name != ALL:
        path = catalog.paths().get(name) if "." in name else None
        if len(found := [catalog.load(path)] if path else catalog.spelling_out(name)) == 1:
            return found, WithOthers(found[0], prompts_dir)
    specs = load_prompt_specs(prompts_dir, strict=name in (None, ALL))
    if name in (None, ALL):
        if not specs:
            raise InputError(f"{prompts_dir}: there is no prompt in this folder or below it.")
        if name is None and len(specs) > 1:
            raise InputError(f"Choose with --prompt: {', '.join(specs)} or {ALL}.")
        return list(specs.values()), specs
    if name in specs:
        return [specs[name]], specs
    return [catalog.load(catalog.resolve(name or ""))], specs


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


def preview_schema(prompts_dir: Path | str, name: str | None) -> dict[str, Any] | None:
    chosen, specs = select_prompts(Path(prompts_dir), name)
    if name == ALL:
        return {key: spec.response_schema() for key, spec in specs.items()}
    return chosen[0].response_schema()


def file_kind(spec: PromptSpec) -> str:
    """The name of the prompt's format, to show in a listing."""
    return format_of_spec(spec)
