"""From one sentence to Swift that compiles: create, synthesize, optimize, generate, swiftc.

python -m benchmarks.authoring FOLDER [GOAL...]

Models come from PROMPT_BETTER_* variables. Each goal gets a project in FOLDER and a line of JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

from prompt_better import OutputError, load_prompt
from prompt_better.spec.values import to_text
from tests.support.swift import toolchain

GOALS = tomllib.loads(Path(__file__).with_name("authoring_goals.toml").read_text("utf-8"))
PROMPT = "prompts/goal/prompt.json"
ROOT = Path(__file__).parents[1]


def command(project: Path, *arguments: object, without: str | None = None) -> Any:
    """What it printed. `create` prints its result even when a test fails."""
    variables = {k: v for k, v in os.environ.items() if not (without and k.startswith(without))}
    done = subprocess.run(
        [sys.executable, "-m", "prompt_better.cli", *map(str, arguments), "--json"],
        cwd=project,
        env=variables | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    if not done.stdout:
        raise RuntimeError(f"{arguments[0]}: {done.stderr.strip().splitlines()[-1]}")
    (project / f"{arguments[0]}.json").write_text(done.stdout)
    return json.loads(done.stdout)


def score(file: Path, checks: list[list[str]]) -> float | None:
    """The share of the expected values that the student gives. None if it needs more inputs."""
    prompt, found = load_prompt(file, retries=0), []
    if len(prompt.spec.inputs) != 1:
        return None
    for text, *patterns in checks:
        try:
            values = prompt.run({prompt.spec.inputs[0].name: text}).values()
        except OutputError:
            values = []
        found += [any(re.fullmatch(p, to_text(v), re.I) for v in values) for p in patterns]
    return round(sum(found) / len(found), 2)


def model_steps(
    project: Path, task: dict[str, Any], sizes: argparse.Namespace, row: dict[str, Any]
) -> None:
    board = command(project, "create", "--goal", task["goal"], "-o", PROMPT, "--tests", sizes.tests)
    row["outputs"] = {f["name"]: f["enum"] or f["type"] for f in board["requirements"]["outputs"]}
    row["tests"] = [board["drafts"][0]["passed"], len(board["tests"])]
    row["created"] = score(project / PROMPT, task["checks"])
    made = command(project, "synthesize", "--count", sizes.cases)
    row["cases"], row["dropped"] = len(made["cases"]), made["dropped"]
    # Demos alone, since a small teacher's proposals take longer than all the rest.
    search = ("--max-calls", sizes.max_calls, "--train-ratio", 0.7, "--apply")
    (report,) = command(project, "optimize", *search, without="PROMPT_BETTER_TEACHER").values()
    sides = report["baseline_evaluation"], report["teacher_evaluation"]
    row["sealed"], row["before"], row["after"] = (
        report["eval_size"],
        *(s["accuracy"] for s in sides),
    )
    row["verdict"], row["applied"] = report["verdict"], report["applied"]
    row["searched"] = score(project / report["optimized_prompt_file"], task["checks"])
    command(
        project, "generate", "--source", PROMPT, "--target", "Goal.swift", "--language", "swift"
    )


def compiles(project: Path) -> bool:
    """Against AIPromptCore and the tests' stand-in for FoundationModels."""
    toolchain.library(
        "Goal", [project / "Goal.swift"], toolchain.STRICT, needs=toolchain.core().flags
    )
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("goals", nargs="*", default=list(GOALS), help=", ".join(GOALS))
    parser.add_argument("--tests", type=int, default=4)
    parser.add_argument("--cases", type=int, default=15)
    parser.add_argument("--max-calls", type=int, default=40)
    parser.add_argument("--only", choices=("models", "swift"), help="Run the two halves apart.")
    options = parser.parse_args()
    for name in options.goals:
        project, row = options.folder.absolute() / name, dict[str, Any](goal=name)
        try:
            if options.only != "swift":
                project.mkdir(parents=True)
                started = time.monotonic()
                model_steps(project, GOALS[name], options, row)
                row["seconds"] = round(time.monotonic() - started)
            if options.only != "models":
                row["compiles"] = compiles(project)
        except (RuntimeError, AssertionError, OSError) as error:
            row["failed"] = str(error)
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
