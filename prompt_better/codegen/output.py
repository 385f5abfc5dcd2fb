"""Bringing files into line with generated text, without harm to anyone's own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from prompt_better.codegen.sources import NOTICE, Source
from prompt_better.errors import InputError
from prompt_better.files import first_repeat
from prompt_better.writing import remove_file, write_file

_WARNING = re.compile(r"do not edit|auto-?generated", re.IGNORECASE)
_HEAD = 400


@dataclass(frozen=True)
class Change:
    path: Path
    state: Literal["missing", "stale", "current", "orphaned"]
    text: str = ""
    is_hand_written: bool = False
    """The new text warns against edits, and the file in its place does not."""

    def apply(self) -> Path | None:
        """Returns the backup, if it made one."""
        if self.state == "orphaned":
            remove_file(self.path, backup=False)
        elif self.state != "current":
            # Code that warns against edits is ours, also where another machine wrote it.
            is_ours = self.path.exists() and _warns(_read(self.path))
            return write_file(self.path, self.text, backup=False if is_ours else None)
        return None


def file_change(path: Path, text: str) -> Change:
    if not path.exists():
        return Change(path, "missing", text)
    present = _read(path)
    # Git may have changed the line endings on checkout.
    if text in (present, present.replace("\r\n", "\n")):
        return Change(path, "current", text)
    is_hand_written = bool(present.strip()) and _warns(text) and not _warns(present)
    return Change(path, "stale", text, is_hand_written)


def folder_changes(folder: Path, sources: Sequence[Source]) -> list[Change]:
    if folder.is_file():
        raise InputError(f"{folder} is a file. A folder of prompts needs a folder as --target.")
    files = {source.stem + source.suffix: source.text for source in sources}
    if repeat := first_repeat(source.stem.casefold() for source in sources):
        raise InputError(
            f'Two prompts would share the file "{repeat}" on a disk that ignores case. Rename one.'
        )
    changes = [file_change(folder / name, text) for name, text in files.items()]
    for change in changes:
        if change.is_hand_written:
            raise InputError(f"{change.path} was not generated. Move it, or rename the prompt.")
    # By inode, since a disk that ignores case may spell a name otherwise.
    kept = {change.path.stat().st_ino for change in changes if change.state != "missing"}
    return changes + [
        Change(path, "orphaned")
        for path in sorted(folder.glob(f"*{sources[0].suffix}"))
        if path.is_file()
        and path.stat().st_ino not in kept
        and NOTICE in _read(path).partition("\n")[0]
    ]


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")


def _warns(text: str) -> bool:
    return _WARNING.search(text, 0, _HEAD) is not None
