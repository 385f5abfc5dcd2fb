"""From the hooks' log to a promoted prompt."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from prompt_better import JudgeHook, ModelError, RunLog, drain, load_prompt
from prompt_better.formats import load_spec
from tests.support import authors
from tests.support.authors import Teacher, asked, case, lines
from tests.support.scripted import completion, failure, question

PROMPT = Path("prompts/Pets/prompt.json")
DATASET = PROMPT.with_name("dataset.jsonl")
PROPOSED = PROMPT.with_name("results") / "proposed-cases.jsonl"
DOGS = ["Rex barks at 41 Elm Road, call 5550123", "Our neighbour's hound barks nightly"]
MENDING = {"instruction": "A bird tweets. A dog barks."}
ALL_AT_ONCE = ("improve", "--log", "runs.jsonl", "--accept", "--apply")


def verdict(body):
    is_wrong = "barks" in question(body)
    return {"rationale": "So.", "score": 0 if is_wrong else 1}


def set_up(project, **steps):
    known = [case("It tweets at dawn", "bird"), case("It purrs in bed", "cat")]
    project.prompt(cases=known, instructions={"prompt": "A bird tweets.\n\nText: {{text}}"})
    project.write(PROMPT.with_name("prompt.evals.yaml"), "- {name: a, inputs: {text: It purrs}, assert: [contains: cat]}")  # fmt: skip
    project.serve(authors.student)
    return project.serve(Teacher(expectation_verdict=verdict, **steps), "teacher")


def run_the_app(*texts, content=True):
    log = RunLog("runs.jsonl", content=content)
    prompt = load_prompt(PROMPT, hooks=[log, JudgeHook(log, every=1)])
    for text in texts:
        with suppress(ModelError):
            prompt.run({"text": text})
    assert drain(10)


def test_git_picks_up_no_users_text_from_the_results(project):
    set_up(project)
    run_the_app(DOGS[0])
    project.run("improve", "--log", "runs.jsonl")
    project.write("private.json", [case(DOGS[0], "dog")])
    for _ in range(2):
        project.run("evaluate", "--dataset", "private.json")
    subprocess.run(["git", "init", "--quiet"], check=True)

    listing = ["git", "ls-files", "--others", "--exclude-standard", PROPOSED.parent]
    seen = {Path(name).name for name in subprocess.check_output(listing, text=True).split()}

    assert PROPOSED.exists()
    assert seen == {".gitignore", "report.md"}


def test_the_whole_loop(project):
    breaks_birds = {"instruction": "A dog barks."}
    teacher = set_up(project, update=[breaks_birds, MENDING])
    original = PROMPT.read_text()
    run_the_app(DOGS[0], "It purrs softly", DOGS[1], DOGS[1])

    said = project.run("improve", "--log", "runs.jsonl").out
    assert 'label was "cat", not "dog": 2 inputs in 3 runs' in said
    assert ([c["inputs"]["text"] for c in lines(PROPOSED)], len(lines(DATASET))) == (DOGS[::-1], 2)

    searched = project.run("improve", "--accept", "--json").json
    assert [a["problems"] for a in searched["attempts"]] == [
        ["the score on the dataset falls from 100.0% to 50.0%"],
        [],
    ]
    for added in lines(DATASET)[2:]:
        assert (added["ship"], added["from_production"], added["labelled_by"]) == (False, True, "model")  # fmt: skip
    assert (PROMPT.read_text(), lines(PROPOSED), len(lines(DATASET))) == (original, [], 4)

    teacher.script = lambda body: failure(500)  # What is applied is what was shown.
    applied = project.run("improve", "--apply")
    assert (applied.code, "2 of these 4 cases are model-labelled" in applied.out) == (0, True)
    assert load_prompt(PROMPT).run({"text": DOGS[0]}).label == "dog"
    assert (Path(f"{PROMPT}.bak").read_text(), load_spec(PROMPT).metadata.version) == (original, "0.1.1")  # fmt: skip
    assert "No regression case fails" in project.run(*ALL_AT_ONCE).out

    teacher.script = Teacher(update={"instruction": "A bird tweets, briefly."})
    assert "breaks 2 of the regression cases" in project.run("update", PROMPT, "Shorter.").out


def test_a_kept_candidate_meets_the_gate_again_when_a_case_is_added(project):
    set_up(project, update=MENDING)
    run_the_app(*DOGS)
    assert project.run(*ALL_AT_ONCE[:-1]).code == 0
    project.write(DATASET, DATASET.read_text() + json.dumps(case("My cat barks", "cat")))
    project.run("improve", "--apply")
    assert "barks" not in load_spec(PROMPT).template.fixed


@pytest.mark.parametrize("allowed", [False, True])
def test_production_text_ships_only_when_it_is_allowed(project, allowed):
    set_up(project, update={"instruction": "A bird tweets. Try harder."})
    run_the_app(*DOGS)
    outcome = project.run(*ALL_AT_ONCE, *["--allow-demos"] * allowed)
    assert (outcome.code, "Rex" in PROMPT.read_text()) == (int(not allowed), allowed), outcome
    project.run("optimize", "--teacher-model", "")
    assert allowed or "Rex" not in PROPOSED.with_name("optimized-prompt.json").read_text()


@pytest.mark.parametrize("leak", ["Rex barks at 41 Elm Road.", "A dog barks, says 5550123."])
def test_a_rewrite_cannot_carry_production_text(project, leak):
    set_up(project, update={"instruction": f"A bird tweets. {leak}"})
    run_the_app(*DOGS)
    original = PROMPT.read_text()
    assert (project.run(*ALL_AT_ONCE).code, PROMPT.read_text()) == (1, original)


def test_failures_are_grouped_and_an_outage_is_not_one(project):
    set_up(project, label={"label": "cat"})
    replies = {
        "garbled": "?",
        "down": failure(503),
        "rude": completion(None, refusal="No."),
        "barks": {"label": "cat"},
    }
    project.models[0].script = lambda body: replies[body["messages"][1]["content"].split()[-1]]
    run_the_app(*replies)
    with Path("runs.jsonl").open("a") as log:
        log.write('{"prompt_name": "Pets", "inputs": {"txt": "old"}, "score": 0}\n{"half a li')
    triage = project.run("improve", "--log", "runs.jsonl", "--json").json["proposed"]
    assert {c["inputs"]["text"]: (c["group"], c["accept"]) for c in triage["cases"]} == {
        "garbled": ("an invalid reply", True),
        "rude": ("a refusal", True),
        "barks": ("a low score, and the teacher answers the same", False),
    }
    assert triage["left_out"] == {
        "the model could not be asked": 1,
        "the inputs do not fit the prompt as it is now": 1,
        "the line is unreadable": 1,
    }


def test_the_users_edits_decide_what_is_accepted(project):
    teacher = set_up(project, update=MENDING)
    run_the_app(*DOGS)
    project.run("improve", "--log", "runs.jsonl")
    declined, corrected = lines(PROPOSED)

    def edit(label):
        rows = declined | {"accept": False}, corrected | {"reference_output": {"label": label}}
        project.write(PROPOSED, "\n".join(map(json.dumps, rows)))

    edit("wolf")
    assert "proposed-cases.jsonl, line 2" in project.run("improve", "--accept").err
    edit("cat")
    project.run("improve", "--log", "runs.jsonl", "--accept")
    assert [added["reference_output"] for added in lines(DATASET)[2:]] == [{"label": "cat"}]
    assert (len(lines(PROPOSED)), len(asked(teacher, "Pets"))) == (1, 2)


def test_a_log_that_cannot_help_says_why(project):
    set_up(project)
    run_the_app(*DOGS, content=False)
    assert "Rex" not in Path("runs.jsonl").read_text()
    assert "content=True" in project.run("improve", "--log", "runs.jsonl").out
    project.write("other.jsonl", '{"prompt_name": "Other"}')
    assert "It has runs of Other" in project.run("improve", "--log", "other.jsonl").err
    assert "cannot be read" in project.run("improve", "--log", "none.jsonl").err
    assert project.run("improve", "--log", "runs.jsonl", "--apply").code == 2
