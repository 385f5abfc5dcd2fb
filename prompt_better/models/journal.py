"""Every reply on disk as it arrives, so that none is paid for twice."""

from __future__ import annotations

import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

from prompt_better.errors import PromptBetterError
from prompt_better.models.backend import Reply

_FINISHED = ""
_DAY = 86_400
# After this long, the server behind an abandoned run may well have changed.
RESUME_DAYS = 7
KEEP_DAYS = 90


class Journal:
    """A database of replies. Each is marked with its run until that ends, so a run can resume."""

    def __init__(self, folder: Path, run: str) -> None:
        from filelock import FileLock  # Slow to import, and `render` opens no journal.

        self._path, self._run = folder / "journal-1.sqlite", run
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        # SQLite does not wait for its turn to change the journal mode.
        with FileLock(folder / "journal.lock"):
            self._execute("PRAGMA journal_mode = WAL")
        self._execute("PRAGMA synchronous = NORMAL")
        self._execute(
            "CREATE TABLE IF NOT EXISTS replies "
            "(key TEXT, run TEXT, at REAL, reply TEXT, PRIMARY KEY (key, run)) WITHOUT ROWID"
        )
        self._execute("CREATE INDEX IF NOT EXISTS by_run ON replies (run, at)")
        self._execute("DELETE FROM replies WHERE run = ? AND at < ?", _FINISHED, _ago(KEEP_DAYS))
        self._execute("DELETE FROM replies WHERE run > ? AND at < ?", _FINISHED, _ago(RESUME_DAYS))
        self._is_resumed = bool(self._execute("SELECT 1 FROM replies WHERE run = ? LIMIT 1", run))

    def find(self, key: str, *, from_any_run: bool) -> Reply | None:
        if not (from_any_run or self._is_resumed):
            return None
        rows = self._execute(
            "SELECT reply FROM replies WHERE key = ? AND (run = ? OR ?) ORDER BY run = ? DESC",
            *(key, self._run, from_any_run, self._run),
        )
        return Reply.model_validate_json(rows[0][0]) if rows else None

    def add(self, key: str, reply: Reply) -> None:
        self._execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)",
            *(key, self._run, time.time(), reply.model_dump_json()),
        )

    def finish(self) -> None:
        """From now on the same command asks afresh."""
        self._execute("UPDATE OR REPLACE replies SET run = ? WHERE run = ?", _FINISHED, self._run)

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                self._db = self._db or sqlite3.connect(
                    self._path, timeout=30, isolation_level=None, check_same_thread=False
                )
                return self._db.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise PromptBetterError(
                    f"{self._path}: {error}. Free some space, delete this file, "
                    "or set PROMPT_BETTER_CACHE_DIR to another folder."
                ) from error


def _ago(days: int) -> float:
    return time.time() - days * _DAY
