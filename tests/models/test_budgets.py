"""What a search spends, and how it stops."""

import signal
import subprocess
import sys
import threading
from functools import partial

import pytest

from tests.support import pets
from tests.support.scripted import failure, teacher_saying
from tests.support.searching import OPTIMIZED, learner


@pytest.mark.parametrize("optimizer", ["predict", "miprov2", "gepa"])
def test_a_budget_in_calls_covers_the_sealed_test(project, optimizer, request):
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-5)  # Brings out threads that go on after the search has stopped.
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)
    project.serve(teacher_saying("Think."), "teacher")

    report = project.report("optimize", "--optimizer", optimizer, "--max-calls", 50)

    assert len(student.requests) <= 50
    assert report["eval_size"] == (15 if optimizer == "predict" else 12)


def test_a_tiny_budget_goes_to_the_favourite(project):
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)

    report = project.report("optimize", "--max-calls", 10)

    assert len(student.requests) <= 10
    assert report["teacher_evaluation"]["accuracy"] == 1
    assert "The budget covered 3 of 45 sealed groups of cases." in report["notes"]


def test_a_budget_in_tokens_is_kept(project):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_demos)

    report = project.report("optimize", "--max-total-tokens", 12_000, "--num-threads", 1)

    used = report["usage"]["student"]
    assert 6_000 < used["prompt_tokens"] + used["completion_tokens"] <= 12_500
    assert report["eval_size"] >= 6


def test_a_budget_in_minutes_stops_the_run(project):
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)

    report = project.report("optimize", "--max-minutes", 1e-9, "--num-threads", 1)

    assert (len(student.requests), report["status"]) == (1, "budget spent")
    assert report["verdict"] == "not proven"


def test_a_dry_run_asks_and_writes_nothing(project):
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)
    files = project.files()

    plan = project.report("optimize", "--dry-run", "--num-candidates", 3)

    assert (student.requests, project.files()) == ([], files)
    assert len(plan["candidates"]) == 3
    project.report("optimize", "--num-candidates", 3)
    assert len(student.requests) <= plan["student_calls"]


@pytest.mark.parametrize(
    ("is_remote", "flags", "is_asked"),
    [(True, [], True), (True, ["--no-requires-permission-to-run"], False), (False, [], False)],
)
def test_only_a_remote_endpoint_needs_a_yes(project, monkeypatch, is_remote, flags, is_asked):
    project.prompt(cases=pets.cases())
    url = project.serve(pets.truth).url
    if is_remote:  # The test's own server stands in, so that no other host is ever asked.
        monkeypatch.setattr("prompt_better.settings.is_loopback", lambda host: False)
    questions = []
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda text, **_: questions.append(text))
    monkeypatch.setattr("prompt_better.commands.run_searches", lambda *_: [])

    assert project.run("optimize", *flags).code == 0
    assert questions == [f"Spend this on {url}?"] * is_asked


@pytest.mark.parametrize("optimizer", ["predict", "miprov2", "gepa", "simba"])
def test_a_student_that_dies_midway_stops_the_run(project, optimizer):
    project.prompt(cases=pets.cases())
    student = project.serve(lambda b: learner(b) if len(student.requests) < 15 else failure(500))
    project.serve(teacher_saying("Think."), "teacher")

    outcome = project.run("optimize", "--optimizer", optimizer)

    assert outcome.code == 1
    assert "calls in a row" in outcome.err
    assert [path.name for path in project.root.glob("prompts/Pets/results/[!.]*")] == ["split.json"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_without_paying_again(project, stop):
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)
    undisturbed = project.report("optimize", "--num-threads", 1)
    calls, winner = len(student.requests), project.read(OPTIMIZED)
    (project.root / OPTIMIZED).unlink()
    student.requests.clear()
    reached, released = threading.Event(), threading.Event()

    def stall(body):
        if len(student.requests) == 60:
            reached.set()
            released.wait(60)
        return pets.needs_demos(body)

    student.script = stall
    command = [sys.executable, "-m", "prompt_better.cli", "optimize", "--num-threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert reached.wait(120)
        process.send_signal(stop)
        process.communicate(timeout=60)
    released.set()

    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert project.read(OPTIMIZED)["demos"]
        assert project.read("prompts/Pets/results/optimize-report.json")["verdict"] == "not proven"
    resumed = project.report("optimize", "--num-threads", 1)
    assert len(student.requests) == calls + 1
    assert (resumed["comparison"], project.read(OPTIMIZED)) == (undisturbed["comparison"], winner)
