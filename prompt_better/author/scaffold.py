"""`init`."""

from __future__ import annotations

from pathlib import Path

from prompt_better.errors import InputError
from prompt_better.files import read_text
from prompt_better.writing import write_file

_STARTER = Path(__file__).with_name("starter")


def init_project(folder: Path, *, force: bool = False) -> dict[Path, Path | None]:
    """Write a prompt, its cases and settings. Gives each file with its backup, if it has one."""
    sources = sorted(path for path in _STARTER.rglob("*") if path.is_file())
    targets = [folder / source.relative_to(_STARTER) for source in sources]
    if not force and (taken := [target for target in targets if target.exists()]):
        raise InputError(f"{taken[0]} already exists. Name another folder, or use --force.")
    return {
        target: write_file(target, read_text(source))
        for source, target in zip(sources, targets, strict=True)
    }
