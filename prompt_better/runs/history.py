"""A prompt's stored runs, in `history/` of its results folder."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from prompt_better.cases import results_folder
from prompt_better.errors import InputError
from prompt_better.formats import select_prompt
from prompt_better.runs.archive import read_run, read_summary
from prompt_better.runs.record import Run, RunSummary
from prompt_better.writing import write_file

HISTORY = "history"
MAX_RUNS, MAX_BYTES = 50, 100 << 20
_ALWAYS_KEPT = 2
_NAME = re.compile(r"\d{8}-\d{6}-\d{3}\.jsonl\.gz")
SUFFIX = ".jsonl.gz"


def results_of_prompt(prompts_dir: Path, name: str | None) -> Path:
    return results_folder(select_prompt(prompts_dir, name)[0])


def list_runs(results: Path) -> list[RunSummary]:
    """Newest first. A damaged file is passed over here, and named by `load_run`."""
    summaries = []
    for path in _files(results):
        with suppress(InputError):
            summaries.append(read_summary(path))
    return summaries


def load_run(results: Path, run_id: str) -> Run:
    for path in _files(results):
        if path.name == run_id + SUFFIX:
            return read_run(path)
    raise InputError(f'{results / HISTORY}: there is no run "{run_id}". See: prompt-better runs')


def store_run(results: Path, run_id: str, packed: bytes) -> None:
    """Adds a run, and lets the oldest go."""
    folder = results / HISTORY
    write_file(added := folder / (run_id + SUFFIX), packed, backup=False)
    total = 0
    for count, path in enumerate(_files(results), start=1):
        total += path.stat().st_size
        if count > _ALWAYS_KEPT and (count > MAX_RUNS or total > MAX_BYTES) and path != added:
            path.unlink()


def _files(results: Path) -> list[Path]:
    found = (results / HISTORY).glob(f"*{SUFFIX}")
    return sorted((path for path in found if _NAME.fullmatch(path.name)), reverse=True)
