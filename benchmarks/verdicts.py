"""How often the verdict is right: `python -m benchmarks.verdicts`.

Each run is the real `optimize --apply` command, against a simulated student on loopback whose
true accuracy, with demos and without, is known. Its errors with and without are independent.
The messages are random words, so a guide can learn nothing from them and must do no harm.
"""

from __future__ import annotations

import json
import os
import random
import re
import string
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import typer

from prompt_better.cli import main as command
from tests.support.scripted import ScriptedModel

LABELS = ("usual", "urgent")
PROMPT = {
    "name": "Triage",
    "instructions": {"prompt": "Sort the message.\n\nMessage: {{text}}"},
    "outputs": [{"name": "label", "desc": "Its kind.", "enum": LABELS}],
}
_MESSAGE = re.compile(r"Message: (?:Re: )?([a-z ]+[a-z])")


@dataclass(frozen=True)
class Situation:
    """`before` and `after` are the student's true recall of each label, without demos and with."""

    before: tuple[float, float]
    after: tuple[float, float]
    cases: int = 150
    urgent: float = 0.5
    copies: int = 1
    searches: int = 1


SITUATIONS = {
    "No gain": Situation((0.6, 0.6), (0.6, 0.6)),
    "No gain, each message four times": Situation((0.6, 0.6), (0.6, 0.6), 200, copies=4),
    "No gain, 10% of a rare label": Situation((0.7, 0.7), (0.95, 0.45), urgent=0.1),
    "No gain, searched five times": Situation((0.6, 0.6), (0.6, 0.6), searches=5),
    "A loss of 0.05": Situation((0.65, 0.65), (0.6, 0.6)),
    "0.60 to 0.75, 150 cases": Situation((0.6, 0.6), (0.75, 0.75)),
    "0.40 to 0.80, 30 cases": Situation((0.4, 0.4), (0.8, 0.8), 30),
    "0.40 to 0.80, 20,000 cases": Situation((0.4, 0.4), (0.8, 0.8), 20_000),
}


@dataclass(frozen=True)
class Ending:
    is_improved: bool
    is_applied: bool
    calls: int


def simulate(situation: Situation, seed: int, *, guide: bool = True) -> Ending:
    chance, count = random.Random(seed), situation.cases // situation.copies
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(5000)]
    truth = {" ".join(chance.sample(words, 8)): n < count * situation.urgent for n in range(count)}
    rows = [
        {"text": f"{'Re: ' * (n % 2)}{text} #{chance.randrange(999)}", "label": LABELS[is_urgent]}
        for text, is_urgent in truth.items()
        for n in range(situation.copies)
    ]
    student = ScriptedModel(None)
    try:
        with TemporaryDirectory() as folder, patch.dict(os.environ, PROMPT_BETTER_CACHE_DIR=folder):
            (home := Path(folder, "prompts", "Triage")).mkdir(parents=True)
            (home / "prompt.json").write_text(json.dumps(PROMPT))
            (home / "dataset.jsonl").write_text("\n".join(map(json.dumps, rows)))
            for search in range(situation.searches):
                student.script = _student(situation, truth, f"{seed} {search}")
                report = _optimize(home.parent, student.url, "--guide" if guide else "--no-guide")
                if report["applied"]:
                    break
    finally:
        student.close()
    return Ending(report["verdict"] == "improved", report["applied"], len(student.requests))


def _student(situation: Situation, truth: dict[str, bool], draw: str) -> Callable[[Any], Any]:
    def answer(body: Any) -> Any:
        *shown, text = _MESSAGE.findall("\n".join(turn["content"] for turn in body["messages"]))
        recall = (situation.after if shown else situation.before)[is_urgent := truth[text]]
        luck = random.Random(f"{draw} {text} {len(shown)}").random()
        return {"label": LABELS[is_urgent == (text in shown or luck < recall)]}

    return answer


def _optimize(prompts: Path, url: str, guide: str) -> Any:
    flags = ["--student-model", "m", "--student-base-url", url, "--num-threads", "1", guide]
    with redirect_stdout(out := StringIO()), redirect_stderr(StringIO()), suppress(SystemExit):
        command(
            ["optimize", "--prompts-dir", str(prompts), "--ship-cases", "--apply", "--json", *flags]
        )
    return json.loads(out.getvalue())["Triage"]


def main(runs: int = 100, large_runs: int = 5, only: str = "", guide: bool = True) -> None:
    print("| Situation | Runs | `improved` | Applied | Most student calls |\n|---|---|---|---|---|")
    for name, situation in SITUATIONS.items():
        if only in name:
            seeds = range(large_runs if situation.cases > 1000 else runs)
            endings = [simulate(situation, seed, guide=guide) for seed in seeds]
            improved, applied = (
                sum(e.is_improved for e in endings),
                sum(e.is_applied for e in endings),
            )
            calls = max(ending.calls for ending in endings)
            print(f"| {name} | {len(endings)} | {improved} | {applied} | {calls:,} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
