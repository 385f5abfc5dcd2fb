"""`init`."""

from __future__ import annotations

from pathlib import Path

from prompt_better.errors import InputError
from prompt_better.files import read_text, write_text

_STARTER = Path(__file__).with_name("starter")


def init_project(folder: Path, *, force: bool = False) -> list[Path]:
    """Write a prompt, its cases and settings for the embedded model."""
    sources = sorted(path for path in _STARTER.rglob("*") if path.is_file())
    targets = [folder / source.relative_to(_STARTER) for source in sources]
    if not force and (taken := [target for target in targets if target.exists()]):
        raise InputError(f"{taken[0]} already exists. Name another folder, or use --force.")
    for source, target in zip(sources, targets, strict=True):
        write_text(target, read_text(source))
    return targets
