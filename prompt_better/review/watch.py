"""Waiting for prompts to change."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from prompt_better.files import stamp


def changes(folder: Path, seconds: float) -> Iterator[None]:
    """Yields at once, and then whenever a file below the folder is added, edited or removed."""
    seen = None
    while True:
        current = {path: stamp(path) for path in folder.rglob("*") if path.is_file()}
        if current != seen:
            seen = current
            yield
        time.sleep(seconds)
