import os
import subprocess
import sys

import pytest

from tests.support import pets

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.real_model
def test_the_real_model_is_converted_measured_and_optimized(project):
    project.prompt(cases=pets.cases(30))
    project.settings(student={"model": MODEL, "cpu_threads": 1})

    report = project.report("optimize", "--num-candidates", 2, "--max-calls", 40)

    after = report["teacher_evaluation"]
    assert after["outcomes"] == {"answered": 12}
    assert after["accuracy"] >= report["baseline_evaluation"]["accuracy"]
    optimized = report["optimized_prompt_file"]
    replayed = project.report("evaluate", optimized, "--sealed")
    assert (replayed["accuracy"], replayed["usage"]["student"]["replayed"]) == (
        after["accuracy"],
        12,
    )
    too_long = project.run("run", "--vars", '{"text": "%s"}' % ("7" * 5000))
    assert "overflow" in too_long.err

    # Wrongly converted weights would still keep to a schema, but would know nothing.
    project.write("ask.yaml", "name: a\ndescription: b\ntemplate: What is the capital of France?")
    assert "Paris" in project.run("run", "ask.yaml", "--student-temperature", 0).out

    # A child that freed its parent's model would crash or hang. preexec_fn forces a plain fork.
    forked = subprocess.run([sys.executable, "-c", ""], preexec_fn=os.getpid, timeout=60)
    assert forked.returncode == 0


@pytest.mark.parametrize(
    ("source", "words"),
    [("missing.gguf", "no such file"), ("broken.gguf", "whole GGUF"), ("prompts", "config.json")],
)
def test_a_model_that_cannot_load_is_named(project, source, words):
    project.prompt()
    project.write("broken.gguf", "not a model")

    outcome = project.run("run", "--student-model", f"local:{source}", "--vars", '{"text": "x"}')

    assert outcome.code == 1
    assert words in outcome.err
