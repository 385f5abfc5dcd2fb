"""The one way to write a file: in one step, under a lock, and with a backup of the user's work."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_json

from prompt_better.errors import PromptBetterError
from prompt_better.files import cache_dir, digest

_DRAFT = ".prompt-better.tmp"
_BACKUP_RULES = f"# A backup can hold cases that are private.\n*.bak\n{_DRAFT}\n"


@contextmanager
def write_lock() -> Iterator[None]:
    """Keep other writers waiting, for a change that reads first or spans several files."""
    from filelock import FileLock  # Slow to import.

    with FileLock(cache_dir() / "write.lock", is_singleton=True):
        yield


def write_file(path: Path, *parts: str | bytes, backup: bool | None = None) -> Path | None:
    """Replace the file's content, and give the path of the backup if one was made.

    By default there is a backup unless the file is exactly as we last wrote it.
    """
    content = [p.encode("utf-8", "backslashreplace") if isinstance(p, str) else p for p in parts]
    with write_lock(), _naming(path):
        if backup is False:
            _replace(path, content)
            return None
        version = hashlib.sha256()
        for part in content:
            version.update(part)
        receipt = cache_dir() / "written" / digest(str(path.resolve()))
        ours = {version.digest(), receipt.read_bytes() if receipt.is_file() else b""}
        needs_backup = path.is_file() and (backup or _version(path) not in ours)
        kept = _back_up(path) if needs_backup else None
        _replace(path, content)
        receipt.parent.mkdir(exist_ok=True)
        receipt.write_bytes(version.digest())  # If this is cut short, the cost is one more backup.
        return kept


def write_record(path: Path, record: BaseModel) -> None:
    """Write one of our own reports. It can be very large, so no copy is made of it."""
    write_file(path, to_json(record, indent=2), b"\n", backup=False)


def remove_file(path: Path, *, backup: bool) -> None:
    with write_lock(), _naming(path):
        if backup:
            _back_up(path)
        path.unlink()


def check_writable(path: Path) -> None:
    """Raise now if the file could not be written later, when calls have been paid for."""
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    with _naming(path), tempfile.TemporaryFile(dir=folder):
        pass


def keep_out_of_git(folder: Path, rules: str) -> bool:
    """Add rules to the folder's `.gitignore`, and say whether they are new there.

    They go first, so that the user's own rules win.
    """
    path = folder / ".gitignore"
    with write_lock(), _naming(path):
        present = path.read_bytes() if path.exists() else b""
        if rules.encode() in present.replace(b"\r\n", b"\n"):
            return False
        _replace(path, [rules.encode(), present.removeprefix(b"\xef\xbb\xbf")])
        return True


def _version(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _back_up(path: Path) -> Path:
    """Copy the file to `NAME.bak`, or to `NAME.2.bak` and so on."""
    endings = (f".{number}.bak" if number > 1 else ".bak" for number in count(1))
    backup = next(b for end in endings if not os.path.lexists(b := Path(f"{path}{end}")))
    keep_out_of_git(path.parent, _BACKUP_RULES)
    _replace(backup, [path.read_bytes()], like=path)
    return backup


def _replace(path: Path, content: Sequence[bytes], like: Path | None = None) -> None:
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The lock lets all writes share one name, so the next one clears what a kill left behind.
    draft, model = target.with_name(_DRAFT), like or target
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            if model.exists():
                draft.chmod(model.stat().st_mode)
            file.writelines(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PromptBetterError(f"{path}: cannot be written: {error.strerror}.") from error
