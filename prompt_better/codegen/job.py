"""Choosing prompts and writing their generated source to a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prompt_better.codegen.kotlin import KotlinOptions, kotlin
from prompt_better.codegen.output import Change, file_change, folder_changes
from prompt_better.codegen.sources import built_in_sources, custom_sources, runtime_sources
from prompt_better.codegen.swift import SWIFT
from prompt_better.codegen.typescript import TYPESCRIPT
from prompt_better.errors import InputError
from prompt_better.formats import load_spec, select_prompts
from prompt_better.formats.discovery import ALL, WithOthers, root_for
from prompt_better.progress import SILENT, Progress
from prompt_better.render import with_sampling
from prompt_better.review.demos import DemoReview
from prompt_better.settings import load_settings
from prompt_better.spec import PromptSpec

LANGUAGES = {"swift": SWIFT, "kotlin": kotlin(KotlinOptions()), "typescript": TYPESCRIPT}


def generate(
    source: Path,
    target: Path,
    *,
    language: str = "swift",
    template: Path | None = None,
    kotlin_options: KotlinOptions | None = None,
    check: bool = False,
    progress: Progress = SILENT,
    **flags: Any,
) -> list[Change]:
    """Each file with the state that it was in. With `check`, none is touched.

    `flags` beat the settings. A demo that may not ship stops it.
    """
    if language not in LANGUAGES:
        raise InputError(f'"{language}" is not a language. Choose from: {", ".join(LANGUAGES)}.')
    if kotlin_options and (template or language != "kotlin"):
        raise InputError("--package, --multiplatform and --ml-kit are for --language kotlin.")
    if any(target.resolve() == given.resolve() for given in (source, template) if given):
        raise InputError(f"{target} is what the code is made from. Choose another --target.")
    specs = _measured_specs(source, progress, flags)
    if template:
        sources, shared = custom_sources(specs, template), []
        for name in (spec.name for spec in specs if spec.guide):
            progress.note(f"{name}: your template leaves out the guide, which was measured too.")
    else:
        chosen = kotlin(kotlin_options) if kotlin_options else LANGUAGES[language]
        sources, shared = built_in_sources(specs, chosen), runtime_sources(chosen)
    if source.is_dir():
        changes = folder_changes(target, sources + shared)
    else:
        (only,) = sources
        path = target / (only.stem + only.suffix) if target.is_dir() else target
        beside = {path.with_name(each.stem + each.suffix): each.text for each in shared}
        if path in beside:
            raise InputError(f"{path} is the name of the runtime's file. Choose another --target.")
        changes = [file_change(*file) for file in {path: only.text, **beside}.items()]
    for change in [] if check else changes:
        if backup := change.apply():
            progress.note(f"{change.path} was not generated, so it is kept as {backup.name}.")
    return changes


def generate_from_json(
    source: Path | str, target: Path | str, template_path: Path | str | None = None
) -> None:
    """Write a prompt through a template, or as Swift if none is given."""
    generate(Path(source), Path(target), template=Path(template_path) if template_path else None)


def _measured_specs(source: Path, progress: Progress, flags: Mapping[str, Any]) -> list[PromptSpec]:
    """With the sampling that `render` would send."""
    if source.is_dir():
        prompts_dir, written = source, select_prompts(source, ALL)[0]
    else:
        prompts_dir, written = Path("prompts"), [load_spec(source)]
    specs = []
    for each in written:
        config = load_settings(prompts_dir, str(each.source_path), **flags)
        spec, notes = with_sampling(each, config)
        specs.append(spec)
        review = DemoReview.of(
            each, WithOthers(each, root_for(each.source_path or source, prompts_dir)), config
        )
        if review.refusal:
            raise InputError(f"{each.source_path}: {review.refusal}")
        notes += [review.shipment.describe()] if review.demos else []
        notes += filter(None, [review.warning])
        for note in notes:
            progress.note(f"{spec.name}: {note}")
    return specs
