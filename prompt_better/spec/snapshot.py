"""A file as someone saw it, so that an edit never overwrites a later change."""

from __future__ import annotations

import codecs
import hashlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from prompt_better.errors import InputError
from prompt_better.files import write_bytes

ABSENT = "absent"

_writing = threading.Lock()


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

    def replace(self, content: bytes | None) -> None:
        """Write the file, or with None remove it."""
        with _writing:
            self.take(self.path, self.version)
            if content is None:
                self.path.unlink()
            else:
                write_bytes(self.path, content)
