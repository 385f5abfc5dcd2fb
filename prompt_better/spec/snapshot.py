"""A file as someone saw it, so that an edit never overwrites a later change."""

from __future__ import annotations

import codecs
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from prompt_better.errors import InputError
from prompt_better.writing import remove_file, write_file, write_lock

ABSENT = "absent"


class ChangedOnDisk(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} has changed on disk since you opened it, so nothing was written. "
            "Reload, and make your change again."
        )


@dataclass(frozen=True)
class Snapshot:
    path: Path
    content: bytes | None
    """None if there is no such file."""

    @classmethod
    def take(cls, path: Path, seen: str | None = None) -> Self:
        """The file as it is now, which has to be the version `seen` if one is given."""
        snapshot = cls(path, path.read_bytes() if path.is_file() else None)
        if seen not in (None, snapshot.version):
            raise ChangedOnDisk(path)
        return snapshot

    @property
    def version(self) -> str:
        return ABSENT if self.content is None else hashlib.sha256(self.content).hexdigest()

    @property
    def text(self) -> str:
        try:
            return (self.content or b"").decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path}: it is not UTF-8. Save it as UTF-8.") from error

    def encoded(self, text: str) -> bytes:
        """With the byte order mark, if the file had one. A spreadsheet needs it."""
        mark = codecs.BOM_UTF8 if (self.content or b"").startswith(codecs.BOM_UTF8) else b""
        return mark + text.encode("utf-8", "backslashreplace")

    def replace(self, content: bytes, *, backup: bool | None = None) -> Path | None:
        """Write the file if it is still as it was seen. Gives the backup, if there is one."""
        with write_lock():
            self.take(self.path, self.version)
            return write_file(self.path, content, backup=backup)

    def remove(self) -> None:
        with write_lock():
            self.take(self.path, self.version)
            remove_file(self.path, backup=True)
