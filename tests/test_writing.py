"""Every command writes in one step, under a lock, and keeps what the user wrote."""

import json
import os
import threading
from pathlib import Path

import pytest

from prompt_better.cases import Case
from prompt_better.cases.adding import add_cases
from tests.support import pets

MINE = "// My own work.\n"


@pytest.mark.parametrize(
    ("file", "command"),
    [
        (
            "A.swift",
            "generate --source prompts/Pets/prompt.json --template t.jinja --target A.swift",
        ),
        ("A.swift", "generate --source prompts/Pets/prompt.json --language swift --target A.swift"),
        ("new/prompts/TodoList/dataset.jsonl", "init new --force"),
        ("schemas/case.schema.json", "schemas"),
        ("out.txt", "render --set text=x --output out.txt"),
    ],
)
def test_a_file_that_we_did_not_write_is_kept_once(project, file, command):
    project.prompt()
    project.write("t.jinja", "let name = {{ spec.name }}")
    project.write(file, MINE)

    first = project.run(*command.split())
    project.prompt(name="Animals")
    project.run(*command.split())

    assert (first.code, f"{Path(file).name}.bak" in first.err) == (0, True)
    assert Path(file).read_text() != MINE
    assert [path.read_text() for path in Path().rglob("*.bak")] == [MINE]


@pytest.mark.parametrize("failing_write", [1, 2, 3])
def test_a_full_disk_leaves_no_part_of_a_file(project, monkeypatch, failing_write):
    project.prompt()
    project.write("out.txt", MINE)
    writes = iter(range(1, 9))

    def sync(descriptor):
        if next(writes) == failing_write:
            os.ftruncate(descriptor, 3)
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", sync)
    outcome = project.run("render", "--set", "text=x", "--output", "out.txt")

    assert (outcome.code, "No space left" in outcome.err) == (1, True)
    assert {path.read_text() for path in Path().glob("out.*")} == {MINE}
    assert not list(Path().glob("*.tmp"))


def test_what_a_kill_left_behind_goes_with_the_next_write(project):
    project.prompt()
    project.write(".prompt-better.tmp", "half")
    project.run("render", "--set", "text=x", "--output", "out.txt")
    assert not list(Path().glob("*.tmp"))


def test_cases_added_at_once_are_all_there_once(project):
    cases, path = [Case(**case) for case in pets.cases(24)], Path("dataset.jsonl")
    threads = [
        threading.Thread(target=add_cases, args=(path, cases[n : n + 10])) for n in range(0, 24, 3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    ids = [json.loads(line)["id"] for line in path.read_text().splitlines()]
    assert sorted(ids) == sorted(case.example_id for case in cases)


@pytest.mark.parametrize("command", ["evaluate", "optimize", "compare --model a --model b"])
def test_results_that_cannot_be_written_are_found_before_the_first_call(project, command):
    project.prompt(cases=pets.cases())
    project.write("prompts/Pets/results", "A file is in the way.")
    student = project.serve(pets.truth)

    outcome = project.run(*command.split())

    assert (outcome.code, student.requests) == (1, [])
    assert "cannot be written" in outcome.err


def test_a_reply_cannot_turn_the_terminals_text_around(project):
    project.prompt(outputs=[{"name": "label", "desc": "Any."}])
    project.serve(lambda body: {"label": "a\u202eb"})
    outcome = project.run("run", "--set", "text=x")
    assert ("\u202e" in outcome.out, outcome.json) == (False, {"label": "a\u202eb"})
