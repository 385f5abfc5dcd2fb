"""A benchmark task, and the one metric by which every contender is scored."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

Row = dict[str, Any]
Output = Mapping[str, Any] | None


@dataclass(frozen=True)
class Task:
    """A folder with `prompt.json`, `train.jsonl` and `test.jsonl`."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    def file(self, name: str) -> Path:
        return (self.folder / name).absolute()

    def rows(self, part: str) -> list[Row]:
        lines = self.file(f"{part}.jsonl").read_bytes().splitlines()
        return [json.loads(line) for line in lines if line.strip()]


def score(reference: Mapping[str, Any], output: Output) -> float:
    """The share of fields that are right, ignoring case, with F1 for arrays."""
    if output is None:
        return 0.0
    return fmean(_field(value, output.get(name)) for name, value in reference.items())


def _field(expected: Any, given: Any) -> float:
    if not isinstance(expected, list):
        return float(_plain(expected) == _plain(given))
    if not isinstance(given, list):
        return 0.0
    wanted, found = set(map(_plain, expected)), set(map(_plain, given))
    return 2 * len(wanted & found) / (len(wanted) + len(found)) if wanted or found else 1.0


def _plain(value: Any) -> str:
    return json.dumps(value.strip().lower() if isinstance(value, str) else value)
