"""How long one `generate` takes for 100 prompts, from the start of the process to its end.

Run `python -m benchmarks.generating`. Times are CPU time, so a busy machine changes them little.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.cpu import children_seconds
from prompt_better.cases import load_cases
from prompt_better.codegen import LANGUAGES
from prompt_better.files import json_document, read_json
from prompt_better.formats import load_spec
from prompt_better.writing import write_file

EXAMPLE = Path(__file__).parents[1] / "example" / "prompts" / "TicketTriage"
PROMPTS, RUNS = 100, 5
POOLS = (0, 8, 128)


def _write_prompts(folder: Path, size: int) -> None:
    cases = load_cases(load_spec(EXAMPLE / "prompt.json"))
    pool = [{"inputs": case.inputs, "output": case.reference_output} for case in cases[:size]]
    demos = {"demos": {"nearest": 4, "pool": pool}} if pool else {}
    for number in range(PROMPTS):
        spec = read_json(EXAMPLE / "prompt.json") | {"name": f"Triage{number}"} | demos
        write_file(folder / str(number) / "prompt.json", json_document(spec))


def _seconds(prompts: Path, language: str) -> float:
    with TemporaryDirectory() as target:
        command = [sys.executable, "-m", "prompt_better.cli", "generate", "--language", language]
        before = children_seconds()
        subprocess.check_output([*command, "--source", str(prompts), "--target", target])
        return children_seconds() - before


def main() -> None:
    print(f"CPU seconds for {PROMPTS} prompts, median of {RUNS} runs into an empty folder")
    for size in POOLS:
        with TemporaryDirectory() as name:
            _write_prompts(prompts := Path(name) / "prompts", size)
            times = {
                language: median(_seconds(prompts, language) for _ in range(RUNS))
                for language in LANGUAGES
            }
        print(f"{size} demos each: " + ", ".join(f"{k} {v:.2f}" for k, v in times.items()))


if __name__ == "__main__":
    main()
