"""What each lever is worth: `python -m benchmarks.optimizers.ablation TASKS`.

The search's favourite candidate loses one lever at a time. It is scored on training cases, each
hidden from its own demos, so that what is learnt here owes nothing to the test cases.
"""

from __future__ import annotations

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.optimizers import ours
from benchmarks.optimizers.contender import Arena
from benchmarks.optimizers.proxy import metered
from benchmarks.optimizers.results import ABLATION, STUDENT, read_ablation
from benchmarks.optimizers.server import Server, ServerCommand, Threads
from benchmarks.optimizers.task import Row, Task, score
from prompt_better.cases import load_cases
from prompt_better.cases.consent import Consent
from prompt_better.formats import load_spec, save_spec
from prompt_better.search.candidates import demo_candidates
from prompt_better.search.hints import with_hints
from prompt_better.search.problem import Problem
from prompt_better.settings import Settings
from prompt_better.spec import Demos, PromptSpec
from prompt_better.writing import write_file

# Extraction is slower to ask, and its partial credit varies less than right or wrong.
LABEL_CASES, OTHER_CASES = 100, 60
FAVOURITE = "The favourite"
_ROOM = 3000


def variants(task: Task) -> tuple[dict[str, PromptSpec], list[Row]]:
    """Each differs from the favourite. No case to be asked is a fixed demo."""
    draft = load_spec(task.file("prompt.json"))
    cases = load_cases(draft, dataset=task.file("train.jsonl"))
    config = Settings(prompts_dir=task.folder)
    problem = Problem(draft, cases, config, Consent(draft, cases, config), _ROOM, 0)
    demos = [case.as_demo() for case in problem.distinct]
    (entrant,) = demo_candidates(problem, with_hints(draft, problem.distinct), demos, 1)
    full, own = entrant.spec, entrant.spec.demos
    others = {
        "No vote": full.replace(demos=Demos.of(own.fixed, own.pool, own.nearest)),
        "No nearest demos: 20 fixed": full.replace(demos=Demos.of(demos[:-21:-1])),
        "No fixed demos: 4 nearest": full.replace(demos=Demos.of([], own.pool, 4, own.vote)),
        "No `enum` or `quoted` added": full.replace(outputs=draft.outputs),
    }
    differing = {name: s for name, s in others.items() if s.fingerprint != full.fingerprint}
    count = LABEL_CASES if all(field.is_choice for field in full.outputs) else OTHER_CASES
    asked = problem.distinct[: min(count, len(demos) - 20)]
    rows = [{"inputs": c.inputs, "reference_output": c.reference_output} for c in asked]
    return {FAVOURITE: full} | differing, rows


def measure(arena: Arena) -> dict[str, list[float]]:
    specs, rows = variants(arena.task)
    prompt, dataset, scores = arena.scratch / "prompt.json", arena.scratch / "cases.jsonl", {}
    write_file(dataset, "\n".join(map(json.dumps, rows)))
    for name, spec in specs.items():
        save_spec(spec, prompt)
        answers = zip(rows, ours.answers(arena, prompt, dataset, "--cache"), strict=True)
        scores[name] = [round(score(row["reference_output"], given), 3) for row, given in answers]
    return scores


def main(
    tasks: Path, server: ServerCommand = None, threads: Threads = 1, results: Path = ABLATION
) -> None:
    done = read_ablation(results)
    for folder in sorted(path.parent for path in tasks.glob("*/train.jsonl")):
        if folder.name not in done:
            with (
                TemporaryDirectory() as scratch,
                Server(server, threads).serving(STUDENT) as student,
                metered(student, Path(scratch, "tape.jsonl")) as meter,
            ):
                done[folder.name] = measure(Arena(Task(folder), 0, meter.url, "", Path(scratch)))
            write_file(results, json.dumps(done) + "\n", backup=False)


if __name__ == "__main__":
    typer.run(main)
