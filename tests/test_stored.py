"""What version 1 of each format stored still opens, and prompts send the requests that they sent."""

import hashlib
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from prompt_better.render import Renderer
from prompt_better.spec import Layout, Message
from tests.support import parity, pets

V1 = Path(__file__).parent / "stored" / "v1"
RECORDED = json.loads((V1 / "corpus.json").read_text("utf-8"))
RESULTS = "prompts/Pets/results"


def short_hash(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


@pytest.mark.parametrize("name", RECORDED)
def test_a_prompt_keeps_its_fingerprints_and_requests(name):
    number = int(name.partition(" ")[0])
    spec = parity.specs()[number]
    exchanges = [
        e for e in parity.json_exchanges() + parity.authored_exchanges() if e.prompt == number
    ]
    layouts = [
        Layout(instructions=role, describe_fields=is_on)
        for role in ("system", "user")
        for is_on in (True, False)
    ]
    variants = [
        spec,
        spec.with_fixed_text("Do it."),
        *(spec.replace(layout=layout) for layout in layouts),
    ]
    requests = [
        [
            renderer.render(e.inputs, [Message(**turn) for turn in e.history]).body("m")
            for e in exchanges
        ]
        for renderer in map(Renderer, variants)
    ]

    assert RECORDED[name] == {
        "fingerprints": short_hash([variant.fingerprint for variant in variants]),
        "requests": short_hash(requests),
        "texts": short_hash([spec.build_instructions(e.inputs) for e in exchanges]),
        "answers": short_hash([e.answer for e in exchanges]),
    }


@pytest.fixture
def stored(project, tmp_path):
    """A project with an applied winner, its results, a cassette, a run log and a journal."""
    shutil.copytree(V1 / "project", project.root, dirs_exist_ok=True)
    (tmp_path / "cache").mkdir()
    with closing(sqlite3.connect(tmp_path / "cache/journal-1.sqlite")) as journal, journal:
        journal.executescript(Path("journal.sql").read_text("utf-8"))
        journal.execute("UPDATE replies SET at = ?", [time.time()])
    student = project.serve(pets.needs_demos, model="apple-intelligence")
    student.listing = {"data": [{"id": "apple-intelligence", "os_build": "23A1"}]}
    return student


def test_the_history_opens_whole(project, stored):
    runs = project.run("runs", "--json").json
    assert [(run["kind"], run["count"], run["score"]) for run in runs] == [
        ("evaluate", 15, 1),
        ("optimize", 3, 1),
        ("evaluate", 15, 0.3333),
    ]

    was, now = project.read("compared.json")["Pets"], project.report("compare")
    assert (now["verdict"], now["count"]) == (was["verdict"], was["count"])
    for old, new in zip(was["sides"], now["sides"], strict=True):
        comparison = old.pop("comparison") or {}
        assert old.items() <= new.items()
        assert all(
            new["comparison"][key] == comparison[key]
            for key in ("wins", "losses", "difference")
            if comparison
        )
    assert project.report("compare", "--run", runs[1]["id"])["count"] == 3


def test_the_journal_answers_and_the_report_keeps_its_keys(project, stored):
    was = project.read(f"{RESULTS}/baseline-report.json")

    now = project.report("evaluate")

    assert stored.requests == []
    assert (now["fingerprint"], now["accuracy"]) == (was["fingerprint"], was["accuracy"])
    assert was.keys() <= now.keys()
    assert all(
        old.items() <= new.items()
        for old, new in zip(was["evaluations"], now["evaluations"], strict=True)
    )


def test_the_split_and_the_sealed_cases_stand(project, stored):
    was = project.read(f"{RESULTS}/optimize-report.json")

    again = project.report("evaluate", "--sealed")
    now = project.report("optimize", "--ship-cases")

    assert sorted(result["example_id"] for result in again["evaluations"]) == was["evalset_ids"]
    assert now["evalset_ids"] == was["evalset_ids"]
    assert was.keys() <= now.keys()


def test_the_cassette_replays_and_the_log_is_read(project, stored):
    assert (project.run("test", "--replay").code, stored.requests) == (0, [])
    (proposed,) = project.run("improve", "--log", "runs.jsonl", "--json").json["proposed"]["cases"]
    assert proposed["inputs"] == {"text": "It chirps at dawn"}
