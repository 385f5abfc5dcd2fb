import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support import pets
from tests.support.scripted import failure

ROOT = Path(__file__).parents[2]
LABEL = pets.SPEC["outputs"][0]


def test_listing_and_previewing(project):
    project.prompt()
    project.prompt(name="Other", folder="deep/Other")

    assert project.run("list-prompts").json[1] == {
        "name": "Pets",
        "template_symbol": "instructions",
        "placeholders": ["text"],
        "fields": ["text", "label"],
    }
    assert set(project.run("preview-schema", "--prompt", "ALL").json) == {"Pets", "Other"}
    assert 'Did you mean "Pets"?' in project.run("preview-schema", "--prompt", "Pet").err
    assert project.run("preview-schema").code == 1
    assert project.run("preview-schema", "--nonsense").code == 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"name": "P",\n}', "line 2"),
        ('{"name": "a", "name": "b"}', '"name" appears twice'),
        ("[" * 100_000, "nested too deeply"),
        ({"name": "P", "outputs": [LABEL]}, "instructions: missing"),
        (pets.SPEC | {"outputs": []}, "outputs"),
        (pets.SPEC | {"outputs": [LABEL, LABEL]}, 'two fields are named "label"'),
        (pets.SPEC | {"outputs": [{"name": "a"}]}, "outputs[0].desc: missing"),
        (pets.SPEC | {"outputs": [LABEL | {"type": "boolen"}]}, 'Did you mean "boolean"?'),
        (pets.SPEC | {"outputs": [LABEL | {"type": "integer"}]}, 'needs the type "string"'),
        (pets.SPEC | {"outputs": [LABEL | {"min_count": 3, "max_count": 2}]}, "is above"),
        (pets.SPEC | {"outputs": [{"name": "a", "desc": "", "type": "object"}]}, '"fields"'),
        (
            pets.SPEC | {"outputs": [{"name": "a", "desc": "", "type": "integer", "minimum": 0.5}]},
            "whole numbers",
        ),
        (pets.SPEC | {"config": {"temperature": "hot"}}, "config.temperature"),
        (pets.SPEC | {"demos": {"nearest": 2}}, '"pool"'),
        (pets.SPEC | {"demos": {"fixed": [{"inputs": {}, "output": {}}]}}, "demos.fixed[0]"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_prompt_is_named_with_its_place(project, content, words):
    project.write("prompts/P/prompt.json", content)

    checked, listed = project.run("evaluate-spec"), project.run("list-prompts")

    assert (checked.code, listed.code) == (1, 1)
    assert words in checked.out
    assert "prompt.json" in listed.err
    assert words in listed.err


def test_a_prompt_with_every_null_spelled_out(project):
    nulls = {"items": None, "min_count": None, "max_count": None, "role": "output"}
    metadata = dict.fromkeys(["eval_system_prompt", "structural_weight", "similarity_weight"])
    path = project.prompt(outputs=[LABEL | nulls], metadata=metadata)

    assert project.run("evaluate-spec").code == 0
    jsonschema.validate(project.read(path), project.read(ROOT / "schemas/prompt.schema.json"))


def test_where_the_temperature_comes_from(project, monkeypatch):
    def temperature(*flags):
        return project.render({"text": "x"}, *flags)["temperature"]

    project.prompt(config={})
    assert temperature() == 0.2
    student = project.serve(pets.needs_demos, temperature=0.3)
    assert temperature() == 0.3
    project.prompt(cases=pets.cases(9), config={})
    project.report("optimize")
    recorded = project.read("prompts/Pets/results/optimized-prompt.json")["config"]
    assert recorded == {"temperature": 0.3, "max_tokens": 500}
    project.prompt(config={"temperature": 0})
    assert temperature() == 0
    monkeypatch.setenv("PROMPT_BETTER_STUDENT_TEMPERATURE", "0.4")
    assert temperature() == 0.4
    assert temperature("--student-temperature", 0.5) == 0.5
    assert "overrode the temperature" in project.report("evaluate")["notes"][0]
    assert student.requests[-1]["temperature"] == 0.4


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"student": {"extra": [{"My_API-Key": "secret"}]}}, "PROMPT_BETTER_STUDENT_API_KEY"),
        ({"train_ratio": 2}, "train_ratio"),
        ({"student": {"base_url": "localhost:8080"}}, "student.base_url"),
        ("{", "not valid JSON"),
        ({"auto_mode_desc": "a comment"}, "No student model is set"),
    ],
)
def test_bad_settings(project, settings, words):
    project.prompt(cases=pets.cases(3))
    project.write("prompt-better.json", settings)

    outcome = project.run("evaluate")

    assert outcome.code == 1
    assert words in outcome.err
    assert "secret" not in outcome.err


def test_users_text_stays_text_in_the_terminal(project):
    case = {
        "id": "[/INST] \x1b[2J",
        "inputs": {"text": "x"},
        "reference_output": {"v": "list[str]"},
    }
    project.prompt(cases=[case], outputs=[{"name": "v", "desc": ""}])
    project.serve(lambda body: {"v": "[bold]:smile:"})

    out = project.run("evaluate").out

    assert all(text in out for text in ("[/INST]", "list[str]", "[bold]:smile:"))
    assert "\x1b" not in out


def test_init_writes_a_project_that_optimizes_and_overwrites_nothing(project):
    assert project.run("init").code == 0
    plan = project.report("optimize", "--dry-run")
    assert (plan["student"][:6], plan["eval_size"]) == ("local:", 60)
    project.write("prompt-better.json", "{}")
    assert project.run("init").code == 1
    assert project.read("prompt-better.json") == {}


def test_generate_golden_truth(project):
    project.prompt(name="PetsPrompt")
    project.write("data/Pets/dataset/a.json", {"inputs": {"text": "It purrs"}})
    teacher = project.serve(pets.truth, "teacher")
    command = ("generate-golden-truth", "--dataset-dir", "data", "--case-id", "a")
    golden = "data/Pets/golden-truth/a.json"

    assert project.run(*command).code == 0
    assert project.read(golden)["reference_output"] == {"label": "cat"}
    assert project.read(golden)["labelled_by"] == "model"

    project.write(golden, {"reference_output": {"label": "dog"}, "rubric": ["Mine."]})
    files = project.files()
    assert "--force" in project.run(*command).err
    teacher.script = lambda body: failure(400)
    assert (project.run(*command, "--force").code, project.files()) == (1, files)
    teacher.script = pets.truth
    project.run(*command, "--force")
    assert project.read(golden)["rubric"] == ["Mine."]
    assert project.read(f"{golden}.bak")["reference_output"] == {"label": "dog"}


def test_the_committed_schemas_are_current_and_accept_the_examples(project):
    project.run("schemas")
    assert {path.name: project.read(path) for path in project.root.glob("schemas/*")} == {
        path.name: project.read(path) for path in ROOT.glob("schemas/*")
    }, "run: make generated"
    for name, pattern in {
        "prompt": "prompts/*/prompt.json",
        "settings": "prompt-better.json",
        "dataset-file": "prompts/*/dataset/*.json",
        "golden-truth": "prompts/*/golden-truth/*.json",
    }.items():
        (first, *_) = sorted((ROOT / "example").glob(pattern))
        jsonschema.validate(project.read(first), project.read(f"schemas/{name}.schema.json"))


def test_the_examples_load(project):
    flags = ("--prompts-dir", ROOT / "example/prompts", "--prompt", "ALL", "--dry-run", "--json")
    plans = project.run("optimize", *flags).json
    sizes = {name: plan["train_size"] + plan["eval_size"] for name, plan in plans.items()}
    assert (sizes["TicketTriage"], sizes["TopicClassifierPrompt"]) == (160, 24)


@pytest.mark.parametrize(
    "command", [["--help"], ["list-prompts"], ["render", "--vars", '{"text": ""}']]
)
def test_commands_without_a_model_import_no_heavy_library(project, command):
    project.prompt()
    run = [sys.executable, "-X", "importtime", "-m", "prompt_better.cli", *command]
    log = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"dspy", "openai", "numpy"})


def test_run_prints_the_output(project):
    project.prompt()
    project.serve(pets.truth)
    assert project.run("run", "--vars", json.dumps({"text": "purrs"})).json == {"label": "cat"}
    assert '"text" is missing' in project.run("run").err
