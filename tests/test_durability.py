"""Nothing is lost to a kill, a full disk, an outage or a second run."""

import random
import resource
import signal
import subprocess
import sys
import zlib

from tests.support import pets
from tests.support.scripted import HANG_UP, demo_answers, failure, teacher_saying, whole_text

RESULTS = "prompts/Pets/results"
OPTIMIZED = f"{RESULTS}/optimized-prompt.json"


def start(*arguments, **options):
    command = [sys.executable, "-m", "prompt_better.cli", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes, **options)


def fallible(body):
    """Deterministic, and right more often with more demos, so that the race is close."""
    luck = zlib.crc32(whole_text(body).encode()) % 100
    return pets.truth(body) if luck < 30 + 8 * min(len(demo_answers(body)), 5) else {"label": "dog"}


def outcome_of(project):
    report = project.read(f"{RESULTS}/optimize-report.json")
    return report["comparison"], report["race"], project.read(OPTIMIZED)


def test_failing_calls_and_three_kills_change_nothing(project):
    project.prompt(cases=pets.cases(90))
    student = project.serve(fallible, max_retries=7)
    project.serve(teacher_saying("Think."), "teacher")
    project.report("optimize")
    undisturbed, calls = outcome_of(project), len(student.requests)
    (project.root / OPTIMIZED).unlink()
    chance, answered = random.Random(3), []
    kill_at = [calls // 5, calls // 2, calls - 15]

    def unreliable(body):
        if chance.random() < 0.2:
            return chance.choice([HANG_UP, failure(500), failure(429), failure(200, code=502)])
        answered.append(body)
        if kill_at and len(answered) >= kill_at[0]:
            kill_at.pop(0)
            processes[-1].kill()
        return fallible(body)

    student.script, processes = unreliable, []
    for _ in range(3):
        processes.append(start("optimize"))
        processes[-1].communicate(timeout=120)
        assert processes[-1].returncode == -signal.SIGKILL
    project.report("optimize")

    assert outcome_of(project) == undisturbed
    assert len(answered) <= calls + 3 * 6, "only calls in flight, one a thread, are repeated"


def test_a_failed_run_leaves_no_report_to_be_taken_for_its_own(project):
    project.prompt(cases=pets.cases(30))
    student = project.serve(pets.truth)
    first = project.report("evaluate")
    student.script = lambda body: pets.truth(body) if len(student.requests) <= 50 else HANG_UP

    assert project.run("evaluate", "--num-threads", 1).code == 1

    assert not (project.root / RESULTS / "baseline-report.json").exists()
    assert project.read(f"{RESULTS}/baseline-report.previous.json") == first
    student.script = pets.truth
    assert project.report("evaluate")["usage"]["student"]["replayed"] == 20


def test_a_full_disk_is_named_and_what_was_stored_is_kept(project):
    project.prompt(cases=pets.cases(120))
    student = project.serve(pets.truth)

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    process = start("evaluate", "--num-threads", "1", preexec_fn=little_room)
    _, complaint = process.communicate(timeout=120)

    assert process.returncode == 1
    assert "Free some space" in complaint
    assert project.report("evaluate")["accuracy"] == 1
    assert len(student.requests) == 121


def test_two_runs_at_once_leave_one_whole_set_of_results(project):
    project.prompt(cases=pets.cases())
    project.serve(fallible)

    processes = [start("optimize", "--seed", seed) for seed in "12"]

    assert [(p.communicate(timeout=120), p.returncode)[1] for p in processes] == [0, 0]
    report = project.read(f"{RESULTS}/optimize-report.json")
    assert len(project.read(f"{RESULTS}/split.json")["tested"]) == report["eval_size"]
    again = project.report("evaluate", OPTIMIZED, "--sealed")
    assert again["fingerprint"] == report["teacher_evaluation"]["fingerprint"]
    assert not list((project.root / RESULTS).glob(".*.tmp"))
