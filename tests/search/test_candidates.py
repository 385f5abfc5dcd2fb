"""What a candidate may and may not hold."""

import json

import pytest

from tests.support import pets
from tests.support.scripted import (
    completion,
    demo_answers,
    failure,
    question,
    teacher_saying,
    whole_text,
)
from tests.support.searching import OPTIMIZED, learner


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
    project.serve(lambda body: too_long if len(demo_answers(body)) > 4 else pets.needs_demos(body))

    assert project.report("optimize")["verdict"] == "improved"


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
            "ship": True,
        }
        for case in pets.cases(45)
    ]
    project.prompt(spec, cases)
    student = project.serve(lambda body: dict.fromkeys(outputs, learner(body)["label"]))
    project.serve(teacher_saying("Listen."), "teacher")

    assert project.report("optimize", "--optimizer", optimizer)["verdict"] == "improved"
    assert all(question(body).count("It ") == 4 for body in student.requests)
    assert all(body["messages"][-2]["content"] == "Earlier." for body in student.requests)


def test_a_value_that_should_be_quoted_is_never_invented(project):
    project.prompt(outputs=[{"name": "place", "desc": "Where.", "optional": True, "quoted": True}])
    project.serve(lambda body: {"place": "moon"})
    assert project.run("run", "--vars", '{"text": "here"}').json == {"place": None}
