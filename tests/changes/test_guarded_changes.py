"""`update` and `validate --fix`: what may change, and each refusal."""

from pathlib import Path

import pytest

from prompt_better.formats import load_spec
from tests.support import authors, formats, pets
from tests.support.authors import Teacher, asked, case, toml_test
from tests.support.scripted import failure, question, whole_text

FILE = Path("prompts/pets.prompt.toml")
TESTS = "[testing]\npass_threshold = 0.8\n" + toml_test("It barks at the postman daily", "dog")
TOML = formats.toml("pet_models.Animal", more=TESTS)
UPDATE = ("update", FILE, "It misses dogs.")
GOOD = {"instruction": "Name the animal. A dog barks."}


def set_up(project, text=TOML, student=authors.student, **steps):
    formats.with_classes(project)
    project.write(FILE, text)
    project.serve(student)
    return project.serve(Teacher(**steps), "teacher")


def refused(project, *command):
    files = project.files()
    outcome = project.run(*command)
    assert outcome.code == 1
    changed = {path for path, _ in project.files().items() ^ files.items() if path.suffix != ".pyc"}
    assert {path.name for path in changed} <= {"split.json", ".gitignore"}
    return outcome.out + outcome.err


def test_only_the_text_and_the_version_change(project):
    set_up(project, update=GOOD)
    assert (project.run(*UPDATE, "--dry-run").code, FILE.read_text()) == (0, TOML)
    outcome = project.run(*UPDATE)
    assert (outcome.code, '+system = "Name the animal. A dog barks."' in outcome.out) == (0, True)
    expected = TOML.replace("Name the animal.", GOOD["instruction"]).replace("1.0.0", "1.0.1")
    assert (FILE.read_text(), Path(f"{FILE}.bak").read_text()) == (expected, TOML)


@pytest.mark.parametrize("name", ["p.yaml", "Pets/prompt.json"])
def test_the_other_formats_are_updated_too(project, name):
    set_up(project, update=GOOD)
    path = project.write(f"prompts/{name}", formats.YAML if "yaml" in name else pets.SPEC)
    project.write("cases.jsonl", '{"text": "It barks", "label": "dog"}')
    outcome = project.run("update", path, "Dogs.", "--dataset", "cases.jsonl", "--json").json
    assert (outcome["applied"], outcome["attempts"][0]["gate"]["dataset"]["after"]) == (True, 1)
    assert load_spec(path).template.fixed == GOOD["instruction"]


def test_a_failing_candidate_is_retried_with_its_failures_and_then_refused(project):
    teacher = set_up(project, update=[{"instruction": f"Guess {n} times."} for n in range(9)])
    assert refused(project, *UPDATE).count("Refused rewrite") == 3
    told = [question(body) for body in asked(teacher, "update")]
    assert ["postman" in text for text in told] == [False, True, True]


def test_a_later_try_can_pass(project):
    set_up(project, update=["not JSON", {"instruction": "Guess."}, GOOD])
    assert project.run(*UPDATE, "--json").json["chosen"] == 2


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (GOOD | {"tests": []}, "not tests"),
        (GOOD | {"llm_model": {"name": "other"}}, "not llm_model"),
        ({"instruction": "Name the animal."}, "changes nothing"),
        ({"instruction": " "}, "empty"),
        ({"instruction": "A dog barks. {{secret}}"}, "adds {{secret}}"),
        ({"instruction": "It barks at the postman daily: dog"}, "quotes a test"),
    ],
)
def test_a_rewrite_that_oversteps_never_reaches_the_student(project, reply, reason):
    set_up(project, update=reply)
    assert reason in refused(project, *UPDATE)
    assert project.models[0].requests == []


def test_toml_inside_the_text_stays_text(project):
    text = 'A dog barks."\n[llm_model]\nname = "other"\n[[tests]]\nexpected_output = "x'
    set_up(project, update={"instruction": text})
    assert project.run(*UPDATE).code == 0
    spec = load_spec(FILE)
    assert (spec.template.fixed, spec.metadata.model, len(spec.tests)) == (text, "maker/small", 1)


def test_a_lost_variable_is_refused(project):
    text = formats.toml("pet_models.Animal", user="Think about {{text}} now.", more=TESTS)
    set_up(project, text, update={"system": "A dog barks.", "user": "Think now."})
    assert "it loses {{text}}" in refused(project, *UPDATE)


def test_a_fall_on_the_dataset_is_refused_although_the_tests_pass(project):
    set_up(project, TOML.replace("Name the animal.", "A bird tweets."), update=GOOD)
    project.write("prompts/pets.dataset.jsonl", '{"text": "It tweets", "label": "bird"}')
    assert "falls from 100.0% to 0.0%" in refused(project, *UPDATE)


def test_the_teacher_sees_no_case_that_is_sealed_or_may_not_ship(project):
    teacher = set_up(project, update={"instruction": "Guess."})
    birds = [case(f"It tweets {at}", "bird", ship=n > 0) for n, at in enumerate(authors.PLACES[:4])]
    path = project.prompt(cases=birds, instructions={"prompt": "A bird tweets.\n\n{{text}}"})
    project.settings(train_ratio=0.5)
    refused(project, "update", path, "Be brief.")
    told = question(teacher.requests[-1])
    sealed = project.report("optimize", path, "--teacher-model", "")["evalset_ids"]
    hidden = [n == 0 or f"line-{n + 1}" in sealed for n in range(4)]
    assert [bird["inputs"]["text"] not in told for bird in birds] == hidden != [True] * 4


def test_with_no_tests_nothing_is_promoted_unasked(project):
    set_up(project, formats.toml("pet_models.Animal"), update=GOOD)
    assert "--allow-untested" in refused(project, *UPDATE)
    project.write("prompts/pets.dataset.jsonl", '{"text": "It tweets", "label": "bird"}')
    assert "--allow-untested" in refused(project, *UPDATE)  # A score of 0 cannot fall.
    assert project.run(*UPDATE, "--allow-untested").code == 0


@pytest.mark.parametrize("down", ["teacher", "student", "dataset"])
def test_an_outage_midway_is_no_verdict(project, down):
    def student(body):
        is_down = down == "student" or "tweets" in whole_text(body)
        return failure(503) if is_down else authors.student(body)

    replies = [{"instruction": "Guess."}, failure(503)] if down == "teacher" else GOOD
    set_up(project, student=student, update=replies)
    project.write("prompts/pets.dataset.jsonl", '{"text": "It tweets", "label": "bird"}')
    said = refused(project, *UPDATE)
    assert ("did not answer" if down == "teacher" else "could not be asked") in said


WORKING = TOML.replace("Name the animal.", GOOD["instruction"])


def edit(old, new):
    return {"old": old, "new": new}


@pytest.mark.parametrize(
    "faults",
    [
        {'"maker/small"': '"maker/small'},
        {'type = "string"': 'type = "strng"'},
        {"pass_threshold": "pass_treshold"},
        {"[llm_model]": "[llm_modle]"},
        {"{{text}}": "{{txet}}"},
        {'spec_version = "1.2"': 'spec_version = "1.2', "required": "requird"},
    ],
)
def test_fix_mends_each_fault_and_nothing_else(project, faults):
    broken = WORKING
    for right, wrong in faults.items():
        broken = broken.replace(right, wrong)
    set_up(project, broken, repair=[edit(wrong, right) for right, wrong in faults.items()])
    outcome = project.run("validate", "--fix")
    assert (outcome.code, outcome.out) == (0, f"FIXED {FILE}\n"), outcome.err
    assert FILE.read_text() == WORKING.replace("1.0.0", "1.0.1")
    assert Path(f"{FILE}.bak").read_text() == broken


@pytest.mark.parametrize("syntax", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('label = "dog"', 'label = "cat"', "the tests"),
        (TESTS, "", "the tests"),
        ("0.8", "0.1", "the threshold"),
        ("maker/small", "maker/large", "the model"),
        ('name = "Pets"', 'name = "Cats"', "the name"),
        ("pet_models.Animal", "String", "class"),
        ('"string"', '"pet_models.Visit"', "class"),
        ("# The case comes last.\n", "", "a comment"),
        ("A dog barks.", "Say dog.", "prompt.system"),
        ("{{text}}", "", "prompt.user"),
    ],
)
def test_a_repair_cannot_carry_another_change(project, old, new, reason, syntax):
    broken = WORKING.replace("required =", "required" if syntax else "requird =")
    set_up(project, broken, repair=edit(broken, WORKING.replace(old, new)))
    said = refused(project, "validate", "--fix")
    assert ("only punctuation" if syntax and reason != "a comment" else reason) in said


def test_a_repair_cannot_close_a_text_below_the_tests(project):
    broken = WORKING.replace('"A value."\nrequired = true', '"A value."').replace(
        'description = "A value."', "required = true\ndescription = '''A value."
    )
    set_up(project, broken, repair=edit('"dog"}', "\"dog\"}'''"))
    assert "turns a table into text" in refused(project, "validate", "--fix", "--allow-untested")


def test_the_first_edit_is_bound_to_the_likely_line_and_later_ones_are_not(project):
    teacher = set_up(project, WORKING.replace("required", "requird"), repair=edit("", ""))
    refused(project, "validate", "--fix")
    first, second, _ = (body["response_format"]["json_schema"] for body in teacher.requests)
    assert first["schema"]["properties"]["old"]["enum"] == ["requird = true"]
    assert "[metadata]" in second["schema"]["properties"]["old"]["enum"]


def test_a_repaired_file_has_to_pass_tests(project):
    set_up(project, TOML.replace("required", "requird"), repair=edit("requird", "required"))
    assert "0 of 1 tests pass" in refused(project, "validate", "--fix")
    project.write(FILE, formats.toml().replace("required", "requird"))
    assert "--allow-untested" in refused(project, "validate", "--fix")
    assert project.run("validate", "--fix", "--allow-untested", "--json").json[0]["fixed"]


def test_fix_mends_json_and_yaml_but_never_a_suite(project):
    mends = [edit('"Pets"\n', '"Pets",\n'), edit('"Text: {{ text }}\n', '"Text: {{ text }}"\n')]
    set_up(project, repair=mends)
    project.write(path := project.prompt(), path.read_text().replace('"Pets",', '"Pets"'))
    project.write("prompts/p.yaml", formats.YAML.replace('}}"', "}}"))
    project.write("prompts/pets.evals.yaml", "- name: no assertion")
    outcome = project.run("validate", "--fix", "--allow-untested", "--json")
    assert [row["fixed"] for row in outcome.json] == [True, True, False]
    assert (outcome.code, "never edited" in outcome.err) == (1, True)
