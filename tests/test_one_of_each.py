"""Every command shares one model session, one objective, one verdict and one way to print."""

import json

import pytest

import prompt_better
from prompt_better.models import session
from prompt_better.runs.comparison import conclude
from tests.support import authors, pets
from tests.support.scripted import question

SCORES_NOTHING = """
from prompt_better import BaseEvaluator

class Nothing(BaseEvaluator):
    def similarity_score(self, spec, reference, candidate):
        return 0.0
"""
ASKS_THE_TEACHER = """
from prompt_better import BaseEvaluator, call_json_schema

class Asking(BaseEvaluator):
    def teacher_score(self, spec, example, candidate, specs, config):
        messages = [{"role": "user", "content": example.inputs["text"]}]
        return call_json_schema(config.teacher, messages, {"type": "object"})["score"], ""
"""
READS_THE_INPUTS = """
from prompt_better import BaseEvaluator

class Purring(BaseEvaluator):
    def case_score(self, spec, case, trace):
        return float("purrs" in case.inputs["text"])
"""


@pytest.fixture
def opened(monkeypatch):
    """The role of each backend that is opened."""
    roles, real = [], session._open
    monkeypatch.setattr(
        session, "_open", lambda e, role, *a: roles.append(role) or real(e, role, *a)
    )
    return roles


def test_fail_under_and_the_headline_follow_a_plug_in(project):
    project.write("nothing.py", SCORES_NOTHING)
    project.prompt(cases=pets.cases(9))
    project.serve(pets.truth)

    outcome = project.run("evaluate", "--evaluator", "nothing.py", "--fail-under", 0.9)

    assert outcome.code == 1
    assert outcome.out.startswith("Pets: 0.0% on 9 cases")


def test_a_plug_in_sees_the_inputs_through_the_python_api(project):
    project.write("purring.py", READS_THE_INPUTS)
    project.prompt(cases=pets.cases(9))
    project.serve(pets.truth)
    assert prompt_better.evaluate("Pets", evaluator="purring.py").score == pytest.approx(1 / 3)


def test_a_plug_ins_calls_join_the_session(project, opened):
    project.write("asking.py", ASKS_THE_TEACHER)
    project.prompt(cases=pets.cases(9))
    project.serve(pets.truth)
    teacher = project.serve(lambda body: {"score": 1}, "teacher")

    report = project.report("evaluate", "--evaluator", "asking.py")

    assert sorted(opened) == ["student", "teacher"]
    assert report["usage"]["teacher"]["calls"] == 9
    teacher.requests.clear()
    project.report("evaluate", "--evaluator", "asking.py", "--cache")
    assert not any("It " in question(request) for request in teacher.requests)


def test_an_update_opens_each_model_once_and_journals_its_tests(project, opened):
    project.prompt(cases=pets.cases(9))
    test = {"name": "a", "inputs": {"text": "A lion purrs."}, "assert": [{"contains": "cat"}]}
    project.write("prompts/Pets/prompt.evals.yaml", [test])
    student = project.serve(pets.truth)
    project.serve(authors.Teacher(update={"instruction": "Name the animal briefly."}), "teacher")
    command = ("update", "Pets", "Be brief.", "--dry-run", "--cache")

    assert project.run(*command).code == 0
    assert sorted(opened) == ["student", "teacher"]
    assert "A lion" in json.dumps(student.requests)
    student.requests.clear()
    assert project.run(*command).code == 0
    assert "A lion" not in json.dumps(student.requests)


@pytest.mark.parametrize(("mended", "conclusion"), [(0, "same"), (3, "maybe better")])
def test_the_same_pairs_get_one_conclusion_from_every_command(project, mended, conclusion):
    project.prompt(cases=pets.cases(30))
    student = project.serve(lambda body: {"label": "dog"})
    prompt_better.evaluate()
    cats = [case["inputs"]["text"] for case in pets.cases(30) if "purrs" in str(case)][:mended]
    student.script = lambda b: {"label": "cat" if any(c in question(b) for c in cats) else "dog"}
    prompt_better.evaluate()

    compared = prompt_better.compare()
    searched = conclude(
        compared.model_copy(
            deep=True, update={"summary": compared.summary.model_copy(update={"kind": "optimize"})}
        )
    )

    assert compared.summary.conclusion == searched.summary.conclusion == conclusion


def test_a_score_just_under_all_never_prints_as_all(project):
    project.write(
        "nearly.py", READS_THE_INPUTS.replace('float("purrs" in case.inputs["text"])', "0.9996")
    )
    project.prompt(cases=pets.cases(3))
    project.serve(pets.truth)

    terminal = project.run("evaluate", "--evaluator", "nearly.py").out

    results = project.root / "prompts/Pets/results"
    for text in (
        terminal,
        (results / "report.md").read_text(),
        (results / "report.html").read_text(),
    ):
        assert "99.9%" in text
