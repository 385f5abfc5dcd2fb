"""prompt-better as a contender, through its command line."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.optimizers.contender import TIMEOUT_SECONDS, Arena, Winner

TEST = "test.jsonl"


def first_draft(arena: Arena) -> Winner:
    prompt = _project(arena)
    return Winner(
        "the first draft", lambda: [r["candidate_output"] for r in _results(arena, prompt)]
    )


def optimized(arena: Arena, *, flags: tuple[str, ...] = (), cases: int | None = None) -> Winner:
    prompt, train = _project(arena), arena.scratch / "train.jsonl"
    rows = arena.task.rows("train")[:cases]
    train.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    report = _run(
        arena,
        *("optimize", prompt, "--dataset", train, "--seed", arena.seed, "--ship-cases", *flags),
        *("--teacher-base-url", arena.teacher_url, "--teacher-model", "teacher"),
    )
    name = next((row["name"] for row in report["race"] if row["state"] == "winner"), "original")
    winner = Path(report["optimized_prompt_file"])
    results = cache(lambda: _results(arena, winner))
    return Winner(
        f"{name} ({report['verdict']})",
        lambda: [result["candidate_output"] for result in results()],
        lambda: [result["guide_output"] for result in results()],
    )


def _project(arena: Arena) -> Path:
    return Path(shutil.copyfile(arena.task.file("prompt.json"), arena.scratch / "prompt.json"))


def _results(arena: Arena, prompt: Path) -> list[dict[str, Any]]:
    return list(_run(arena, "evaluate", prompt, "--dataset", arena.task.file(TEST))["evaluations"])


def _run(arena: Arena, *arguments: object) -> dict[str, Any]:
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PROMPT_BETTER_")}
    settings = {
        "CACHE_DIR": arena.scratch,
        "CACHE": "false",  # The proxy does the replaying, and so counts every call.
        "NUM_THREADS": 1,
        "STUDENT_BASE_URL": arena.student_url,
        "STUDENT_MODEL": "student",
        "STUDENT_TIMEOUT_SECONDS": TIMEOUT_SECONDS,
        "TEACHER_TIMEOUT_SECONDS": TIMEOUT_SECONDS,
    }
    finished = subprocess.run(
        [sys.executable, "-m", "prompt_better.cli", *map(str, arguments), "--json"],
        env=variables | {f"PROMPT_BETTER_{name}": str(value) for name, value in settings.items()},
        cwd=arena.scratch,
        stdout=subprocess.PIPE,
        check=True,
    )
    reports: dict[str, dict[str, Any]] = json.loads(finished.stdout)
    return next(iter(reports.values()))
