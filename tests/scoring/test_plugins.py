import sys

import pytest

from tests.support import pets
from tests.support.scripted import demo_answers, teacher_saying

OPTIMIZED = "prompts/Pets/results/optimized-prompt.json"

EVALUATOR = """
from prompt_better.dspy_manager import BaseEvaluator

class LovesCats(BaseEvaluator):
    structural_weight, similarity_weight = 0, 1

    def similarity_score(self, spec, reference, candidate):
        return float(candidate["label"] == "cat")
"""

OPTIMIZER = """
import dspy
from prompt_better.dspy_manager import BaseOptimizer
from prompt_better.prompt_json import build_dspy_signature, to_dspy_examples

class Mine(BaseOptimizer):
    def compile(self, config, spec, specs, student_lm, teacher_lm, trainset, evalset, metric, module):
        {}
"""


@pytest.mark.parametrize(
    "name", ["cats.py", "cats.py:LovesCats", "{0}.cats:LovesCats", "{0}.cats.LovesCats"]
)
def test_the_ways_of_naming_a_plug_in(project, name, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    project.write("cats.py", EVALUATOR)
    project.write(f"{tmp_path.name}/cats.py", EVALUATOR)
    project.prompt(cases=pets.cases(6))
    project.serve(pets.truth)

    report = project.report("evaluate", "--evaluator", name.format(tmp_path.name))

    assert (report["accuracy"], report["average_aggregate_score"]) == (1, 0.3333)


def test_a_plug_in_evaluator_steers_the_search(project):
    project.write("cats.py", EVALUATOR)
    project.prompt(cases=pets.cases())
    project.serve(lambda body: {"label": "cat"} if demo_answers(body) else pets.truth(body))

    report = project.report("optimize", "--evaluator", "cats.py")

    assert (report["verdict"], report["optimized_dspy_score"]) == ("improved", 1)


def test_a_plug_in_grader_can_call_the_teacher(project):
    grader = """
from prompt_better.dspy_manager import BaseEvaluator, call_json_schema

class Grader(BaseEvaluator):
    def teacher_score(self, spec, example, candidate, specs, config):
        schema = {"name": "g", "schema": {"properties": {"score": {}}}}
        reply = call_json_schema(config.teacher, [{"role": "user", "content": "?"}], schema)
        return reply["score"] / 4, example.example_id
"""
    project.write("grader.py", grader)
    project.prompt(cases=pets.cases(1))
    project.serve(pets.truth)
    project.serve(teacher_saying(""), "teacher")

    (result,) = project.report("evaluate", "--evaluator", "grader.py")["evaluations"]

    assert (result["teacher_score"], result["teacher_rationale"]) == (0.25, "c0")


def test_a_plug_in_optimizer_never_sees_a_sealed_case(project):
    body = """
        assert isinstance(student_lm, dspy.LM) and teacher_lm is None
        print("seen:", *(case.example_id for case in trainset + evalset))
        example = to_dspy_examples(dspy, evalset, spec, specs)[0]
        assert metric(example, module(**example.inputs())) == (example.label == "dog")
        examples = to_dspy_examples(dspy, trainset, spec, specs)
        return dspy.LabeledFewShot(k=3).compile(module, trainset=examples)
    """
    project.write("mine.py", OPTIMIZER.format(body.strip()))
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_demos)

    outcome = project.run("optimize", "--optimizer", "mine.py:Mine", "--json")

    seen = outcome.err.partition("seen:")[2].splitlines()[0].split()
    assert len(seen) == 48
    assert set(seen).isdisjoint(outcome.json["Pets"]["evalset_ids"])
    assert outcome.json["Pets"]["verdict"] == "improved"
    assert len(project.read(OPTIMIZED)["demos"]["fixed"]) == 3


def test_a_worse_prompt_is_not_applied(project):
    body = (
        'return dspy.ChainOfThought(build_dspy_signature(spec).with_instructions("Say anything."))'
    )
    project.write("mine.py", OPTIMIZER.format(body))
    original = project.prompt(cases=pets.cases()).read_bytes()
    project.serve(lambda body: "?" if "anything" in str(body) else pets.truth(body))

    report = project.report("optimize", "--optimizer", "mine.py", "--apply")

    assert (report["verdict"], report["applied"]) == ("no better", False)
    assert report["extracted_instruction"] == "Say anything.\n\nText: {{text}}"
    assert (project.root / "prompts/Pets/prompt.json").read_bytes() == original


@pytest.mark.parametrize(
    ("flag", "name", "source", "message"),
    [
        ("--optimizer", "mipro", "", 'Did you mean "miprov2"?'),
        ("--optimizer", "gepa", "", "needs a teacher"),
        ("--optimizer", "p.py", "x = 1", "no subclass of BaseOptimizer"),
        ("--optimizer", "p.py", "def", "SyntaxError"),
        ("--optimizer", "p.py", OPTIMIZER.format("return 3"), "returned int"),
        ("--optimizer", "p.py", OPTIMIZER.format("1 / 0"), "ZeroDivisionError"),
        ("--evaluator", "p.py", EVALUATOR.replace('"label"', '"x"'), "similarity_score failed"),
    ],
)
def test_a_faulty_plug_in_is_named(project, flag, name, source, message):
    project.write("p.py", source)
    project.prompt(cases=pets.cases(9))
    project.serve(pets.truth)

    outcome = project.run("optimize", flag, name)

    assert outcome.code == 1
    assert message in outcome.err
