"""Run `python -m benchmarks.formats OURS PROMPTKIT PROMPT_NINJA`, each a virtual environment.

Times are CPU time. The tools take turns, and each ratio is the median of those of the rounds.
"""

from __future__ import annotations

import os
import resource
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from benchmarks.formats.files import COUNT, write_folders

WORKER = Path(__file__).with_name("worker.py")
EXAMPLE = Path(__file__).parents[2] / "example" / "prompts" / "reviews" / "mood.yaml"
KINDS = {"toml": "TOML", "yaml": "YAML, variables only", "jinja": "YAML, loop and condition"}
# No task asks a model. If one tried, it would find nothing there.
_NOWHERE = dict.fromkeys(("OPENAI_BASE_URL", "OPENROUTER_BASE_URL"), "http://127.0.0.1:9/v1")

Timer = Callable[[], float]


def _output(*command: object) -> str:
    words, variables = list(map(str, command)), os.environ | _NOWHERE
    return subprocess.run(words, capture_output=True, text=True, check=True, env=variables).stdout


def _in_python(environment: Path, *arguments: object) -> float:
    return float(_output(environment / "bin" / "python", "-P", WORKER, *arguments))


def _whole_command(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _output(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _spelled(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.0f} ms"


def _compare(title: str, peer: str, ours: Timer, theirs: Timer, rounds: int) -> None:
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    times = (_spelled(median(side)) for side in zip(*pairs, strict=True))
    ratio = median(slow / fast for fast, slow in pairs)
    print(f"| {title} | {peer} | {' | '.join(times)} | {ratio:.1f}x |", flush=True)


def main(ours: Path, promptkit: Path, prompt_ninja: Path, rounds: int = 5, only: str = "") -> None:
    print("| Task | Beside | Ours | Theirs | Ratio |\n|---|---|---|---|---|")
    with TemporaryDirectory() as name:
        write_folders(root := Path(name))
        for kind, label in KINDS.items():
            folder, is_toml = root / kind, kind == "toml"
            home, peer = (prompt_ninja, "prompt-ninja") if is_toml else (promptkit, "promptkit")
            rows: dict[str, tuple[Timer, Timer]] = {}
            for task, title in (("render", "Render"), ("load", f"Load {COUNT:,}")):
                rows[f"{title}: {label}"] = (
                    partial(_in_python, ours, "prompt_better", task, folder),
                    partial(_in_python, home, peer.replace("-", "_"), task, folder),
                )
            for command in ["validate"] if is_toml else ["list", "lint"]:
                rows[f"`{command}` {COUNT:,}: {label}"] = (
                    partial(_whole_command, ours / "bin" / "prompt-better", command, folder),
                    partial(_whole_command, home / "bin" / peer, command, folder),
                )
            for title, timers in rows.items():
                if only in title:
                    _compare(title, peer, *timers, rounds)
    own = median(_in_python(ours, "prompt_better", "run", EXAMPLE) for _ in range(rounds))
    print(f"\nOur own time in one run: {_spelled(own)}")


if __name__ == "__main__":
    typer.run(main)
