"""A record of runs on disk."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from prompt_better.runtime.events import RunEvent
from prompt_better.runtime.hooks.judging import RunEvaluation

_CONTENT = ("inputs", "messages", "output", "error", "rationale")


class RunLog:
    """A line of JSON for each finished run, or grade. With `content`, its texts too."""

    def __init__(self, path: Path | str, *, content: bool = False) -> None:
        self._path, self._content = Path(path).absolute(), content

    def __call__(self, event: RunEvent | RunEvaluation) -> None:
        if isinstance(event, RunEvent) and not event.is_last:
            return
        record: dict[str, Any] = {
            key: value for key, value in vars(event).items() if self._content or key not in _CONTENT
        }
        line = json.dumps(record, ensure_ascii=False) + "\n"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # One write in append mode, so that processes can share the file.
        with open(self._path, "ab", buffering=0, opener=_private) as file:
            file.write(line.encode(errors="backslashreplace"))


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
