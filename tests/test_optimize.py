import json
import random
import signal
import subprocess
import sys
import threading
from functools import partial

import dspy
import pytest

from prompt_better.prompt_json import build_dspy_signature, load_prompt_specs
from tests import pets
from tests.scripted import completion, demo_answers, failure, question, teacher_saying, whole_text

OPTIMIZED = "prompts/Pets/results/optimized-prompt.json"
OPTIMIZERS = ["predict", "chain-of-thought", "miprov2", "gepa", "simba", "bootstrap"]


def learner(body):
    """Right once it has demos or the teacher's advice; reasons when asked to."""
    is_helped = demo_answers(body) or "Listen" in whole_text(body)
    is_lucky = body["temperature"] > 0.5 and random.random() < 0.5
    answer = pets.truth(body) if is_helped or is_lucky else {"label": "dog"}
    wanted = body["response_format"]["json_schema"]["schema"]["properties"]
    return {"reasoning": "I heard it."} | answer if "reasoning" in wanted else answer


def wise_teacher(body):
    if '"label"' in json.dumps(body.get("response_format", {})):
        return {"reasoning": "By its sound."} | pets.truth(body)
    return teacher_saying("Listen to the sound.")(body)


def texts_of(cases, ids):
    return [case["inputs"]["text"] for case in cases if case["id"] in ids]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_what_an_optimizer_measured_is_what_ships(project, optimizer):
    cases = pets.cases()
    project.prompt(cases=cases)
    student, teacher = project.serve(learner), project.serve(wise_teacher, "teacher")

    report = project.report("optimize", "--optimizer", optimizer)
    sent = list(student.requests)

    assert report["verdict"] == "improved"
    sealed = texts_of(cases, report["evalset_ids"])
    assert len(sealed) == 12
    for text in sealed:
        asked = [body for body in sent if text in whole_text(body)]
        expected = [project.render({"text": text}), project.render({"text": text}, OPTIMIZED)]
        assert asked == expected, "a sealed case is asked once per side, and is never a demo"
        assert not any(text in whole_text(body) for body in teacher.requests)

    again = project.report("evaluate", OPTIMIZED, "--sealed", "--judge", "never")
    assert again["accuracy"] == report["teacher_evaluation"]["accuracy"] == 1
    assert again["average_aggregate_score"] == report["optimized_dspy_score"]
    assert all(body in sent for body in student.requests[len(sent) :])


@pytest.mark.parametrize("optimizer", ["predict", "miprov2", "gepa", "simba", "bootstrap"])
def test_every_command_sends_the_same_request_for_the_unchanged_prompt(project, optimizer):
    prompt = "\n   Name\tthe animal.  \n\nText: {{text}}"  # DSPy would tidy this.
    instructions = pets.SPEC["instructions"] | {"prompt": prompt}
    project.prompt(cases=pets.cases(15), instructions=instructions)
    student = project.serve(pets.needs_demos)
    project.serve(teacher_saying("Listen."), "teacher")

    report = project.report("optimize", "--optimizer", optimizer, "--max-demos", "0")
    sealed = texts_of(pets.cases(15), report["evalset_ids"])
    searched = [body for body in student.requests if question(body)[6:] not in sealed]
    assert not any(map(demo_answers, student.requests))
    assert "demos" not in project.read(OPTIMIZED)
    text = question(searched[0])[6:] if searched else sealed[0]
    rendered = project.render({"text": text})
    assert rendered["messages"][0]["content"].startswith("\n   Name\tthe animal.")
    assert rendered in student.requests

    student.requests.clear()
    project.run("run", "--vars", json.dumps({"text": text}))
    assert student.requests == [rendered]
    project.report("evaluate", "--judge", "never")
    assert rendered in student.requests[1:]


def test_the_search_works_without_a_teacher_and_writes_its_files(project):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_demos)

    outcome = project.run("optimize")

    assert outcome.code == 0
    assert "Verdict: improved" in outcome.out
    assert "Before" in outcome.out
    report = project.read("prompts/Pets/results/optimize-report.json")
    assert (report["train_size"], report["eval_size"]) == (48, 12)
    assert report["comparison"]["wins"] == 8
    assert report["comparison"]["losses"] == 0
    assert len(report["teacher_evaluation"]["results"]) == 12
    assert len(report["baseline_evaluation"]["evaluations"]) == 12
    assert set(report["demo_ids"]).isdisjoint(report["evalset_ids"])
    assert project.read("prompts/Pets/prompt.json") == pets.SPEC
    program = dspy.Predict(build_dspy_signature(load_prompt_specs("prompts")["Pets"]))
    program.load(report["serialized_artifact"])
    assert program.signature.instructions == "Name the animal."


def test_the_teacher_finds_what_demos_cannot(project):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_the_word_listen)
    project.serve(teacher_saying("Listen to the sound."), "teacher")

    assert project.report("optimize")["verdict"] == "improved"
    assert "Listen" in whole_text(project.render({"text": "x"}, OPTIMIZED))
    assert project.read(OPTIMIZED)["instructions"]["prompt"].endswith("\n\nText: {{text}}")


@pytest.mark.parametrize(("effort", "is_asked"), [("light", False), ("medium", True)])
def test_the_teacher_is_spared_when_the_demos_cause_the_mistakes(project, effort, is_asked):
    cases = pets.cases()
    for case in cases[::7]:
        case["reference_output"] = {"label": "bird"}
    project.prompt(cases=cases)
    project.serve(lambda body: (demo_answers(body) or [{"label": "dog"}])[-1])
    project.serve(teacher_saying("Think."), "teacher")

    report = project.report("optimize", "--auto", effort)

    assert ("teacher" in report["usage"]) == is_asked


def test_a_tie_goes_to_the_cheaper_prompt(project):
    project.prompt(cases=pets.cases())
    project.serve(pets.truth)

    report = project.report("optimize", "--apply")

    assert (report["verdict"], report["changes"], report["applied"]) == ("no better", [], False)
    assert {row["score"] for row in report["race"]} == {1}
    assert [row["name"] for row in report["race"] if row["state"] == "winner"] == ["original"]


def test_a_random_student_is_rarely_called_improved(project):
    project.prompt(cases=pets.cases(100))
    chance = random.Random(7)
    project.serve(lambda body: {"label": chance.choice(list(pets.SOUNDS))})
    flags = ("--num-threads", 1, "--max-calls", 100)

    verdicts = [project.report("optimize", "--seed", s, *flags)["verdict"] for s in range(40)]

    assert verdicts.count("improved") <= 2
    assert {"not proven", "no better"} <= set(verdicts)


def test_too_few_cases_still_help_but_prove_nothing(project):
    project.prompt(cases=pets.cases(9))
    project.serve(lambda body: pets.truth(body) if demo_answers(body) else "?")

    report = project.report("optimize")

    assert report["verdict"] == "not proven"
    assert "nothing is proven" in report["summary"]
    assert (report["train_size"], report["eval_size"]) == (7, 2)
    assert project.read(OPTIMIZED)["demos"]


def test_apply_keeps_a_backup_and_all_that_it_did_not_change(project):
    outputs = [{"x_note": 1, **pets.SPEC["outputs"][0], "type": "String", "items": None}]
    spec = {"x_owner": "iOS team", **pets.SPEC, "outputs": outputs}
    before = project.prompt(spec, pets.cases()).read_bytes()
    student = project.serve(pets.needs_demos)

    report = project.report("optimize", "--apply")

    applied = project.read("prompts/Pets/prompt.json")
    assert list(applied.items())[:-1] == list(spec.items())
    assert applied == project.read(OPTIMIZED)
    assert (project.root / report["backup_file"]).read_bytes() == before
    student.requests.clear()
    project.report("evaluate")
    assert all(whole_text(body).count(question(body)) == 1 for body in student.requests)
    assert project.report("optimize", "--seed", 5)["evalset_ids"] == report["evalset_ids"]


def test_apply_leaves_a_file_that_was_edited_meanwhile(project):
    project.prompt(cases=pets.cases())

    def edit_then_answer(body):
        project.prompt(x_edit=True)
        return pets.needs_demos(body)

    project.serve(edit_then_answer)
    assert not project.report("optimize", "--apply", "--num-threads", 1)["applied"]
    assert project.read("prompts/Pets/prompt.json") == pets.SPEC | {"x_edit": True}


def test_the_baseline_comes_from_the_current_prompt(project):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_the_word_listen)
    assert project.report("evaluate")["accuracy"] == 0.3333
    project.prompt(instructions=pets.SPEC["instructions"] | {"prompt": "Listen.\n\n{{text}}"})

    report = project.report("optimize", "--cache")

    assert (report["baseline_dspy_score"], report["verdict"]) == (1, "no better")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (teacher_saying("Listen. " + pets.cases()[0]["inputs"]["text"]), "quotes a case"),
        (
            lambda body: completion("<think>Listen, first I should", "length"),
            "cut off or unreadable",
        ),
        (teacher_saying("Listen " * 200), "too long"),
    ],
)
def test_a_bad_proposal_is_dropped_and_counted(project, script, reason):
    project.prompt(cases=pets.cases(), demos={"fixed": [as_demo(pets.cases()[0])]})
    student = project.serve(pets.needs_the_word_listen)
    project.serve(script, "teacher")

    report = project.report("optimize")

    assert list(report["dropped_proposals"]) == [reason]
    assert not any("Listen" in whole_text(body) for body in student.requests)


def as_demo(case):
    return {"inputs": case["inputs"], "output": case["reference_output"]}


@pytest.mark.parametrize("optimizer", ["predict", "gepa"])
def test_a_proposal_cannot_lose_or_add_a_variable(project, optimizer):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_the_word_listen)
    project.serve(teacher_saying("Listen to {{sound}} in {{text}}."), "teacher")

    assert project.report("optimize", "--optimizer", optimizer)["verdict"] == "improved"
    assert project.read(OPTIMIZED)["instructions"]["prompt"].count("{{") == 1


@pytest.mark.parametrize("optimizer", ["predict", "bootstrap", "miprov2", "simba"])
def test_a_private_case_never_ships(project, optimizer):
    cases = [case | {"ship": number % 2 == 0} for number, case in enumerate(pets.cases())]
    project.prompt(cases=cases)
    project.serve(learner)
    project.serve(teacher_saying("Think."), "teacher")

    assert project.report("optimize", "--optimizer", optimizer)["demo_ids"]
    shipped = json.dumps(project.read(OPTIMIZED))
    assert not any(case["inputs"]["text"] in shipped for case in cases if not case["ship"])


@pytest.mark.parametrize("optimizer", ["predict", "bootstrap"])
def test_demos_fit_the_window(project, optimizer):
    cases = pets.cases(12)
    for case in cases:
        case["inputs"]["text"] += " la" * 1000
    project.prompt(cases=cases)
    student = project.serve(pets.needs_demos)

    assert project.report("optimize", "--optimizer", optimizer)["demo_ids"]
    assert max(len(whole_text(body)) for body in student.requests) / 3 < 4096 - 40


def test_a_candidate_that_overflows_loses_and_the_run_goes_on(project):
    project.prompt(cases=pets.cases())
    too_long = failure(400, type="exceed_context_size_error")
    project.serve(lambda body: too_long if len(demo_answers(body)) > 3 else pets.needs_demos(body))

    assert project.report("optimize")["verdict"] == "improved"


@pytest.mark.parametrize("optimizer", ["predict", "miprov2", "gepa"])
def test_a_budget_in_calls_covers_the_sealed_test(project, optimizer, request):
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-5)  # Brings out threads that go on after the search has stopped.
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)
    project.serve(teacher_saying("Think."), "teacher")

    report = project.report("optimize", "--optimizer", optimizer, "--max-calls", 50)

    assert len(student.requests) <= 50
    assert report["eval_size"] == 12


def test_a_tiny_budget_goes_to_the_favourite(project):
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)

    report = project.report("optimize", "--max-calls", 10)

    assert len(student.requests) <= 10
    assert report["teacher_evaluation"]["accuracy"] == 1
    assert "The budget covered 3 of 12 sealed cases." in report["notes"]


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
        monkeypatch.setattr("prompt_better.settings._is_loopback", lambda url: False)
    questions = []
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda text, **_: questions.append(text))
    monkeypatch.setattr("prompt_better.report.jobs.run_jobs", lambda *_: {})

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
    assert not (project.root / "prompts/Pets/results").exists()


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


@pytest.mark.parametrize("optimizer", ["predict", "miprov2", "gepa", "simba", "bootstrap"])
def test_field_names_that_libraries_reserve(project, optimizer):
    inputs, outputs = (
        ["instructions", "demos", "self", "two words"],
        ["schema", "model_config", "items"],
    )
    spec = pets.SPEC | {
        "instructions": {
            "prompt": "Name it.",
            "context": [{"name": n, "desc": ""} for n in inputs],
        },
        "outputs": [{"name": name, "desc": "d"} for name in outputs],
    }
    cases = [
        {
            "inputs": dict.fromkeys(inputs, case["inputs"]["text"]),
            "reference_output": dict.fromkeys(outputs, case["reference_output"]["label"]),
            "history": [{"role": "user", "content": "Earlier."}],
        }
        for case in pets.cases(45)
    ]
    project.prompt(spec, cases)
    student = project.serve(lambda body: dict.fromkeys(outputs, learner(body)["label"]))
    project.serve(teacher_saying("Listen."), "teacher")

    assert project.report("optimize", "--optimizer", optimizer)["verdict"] == "improved"
    assert all(question(body).count("It ") == 4 for body in student.requests)
    assert all(body["messages"][-2]["content"] == "Earlier." for body in student.requests)


@pytest.mark.parametrize(
    ("desc", "enum"),
    [
        ("Must be one of: dog, cat, bird, fish.", ["dog", "cat", "bird", "fish"]),
        ("Either 'dog', 'cat' or 'bird'", ["dog", "cat", "bird"]),
        ("Answer with dog, cat, or bird.", ["dog", "cat", "bird"]),
        ("The animal (dog | cat | bird).", ["dog", "cat", "bird"]),
        ("An animal, such as dog, cat, bird.", None),
        ("One of: dog, cat.", None),
    ],
)
def test_labels_listed_in_a_description_become_an_enum(project, desc, enum):
    project.prompt(cases=pets.cases(30), outputs=[{"name": "label", "desc": desc}])
    project.serve(pets.needs_demos)

    project.report("optimize")

    assert project.read(OPTIMIZED)["outputs"][0].get("enum") == enum


def test_a_value_that_should_be_quoted_is_never_invented(project):
    cases = [
        {"inputs": {"text": text}, "reference_output": {"place": place}}
        for number, known in enumerate(pets.PLACES * 4)
        for text, place in ((f"{number} in the {known}", known), (f"{number} nowhere", None))
    ]
    project.prompt(cases=cases, outputs=[{"name": "place", "desc": "Where.", "optional": True}])
    project.serve(lambda b: {"place": next((p for p in pets.PLACES if p in question(b)), "moon")})

    report = project.report("optimize")

    assert (report["comparison"]["before"], report["comparison"]["after"]) == (0.5, 1)
    assert project.run("run", OPTIMIZED, "--vars", '{"text": "here"}').json == {"place": None}
