"""`compare` and `runs`."""

import gzip
import shutil

import pytest

from prompt_better.dspy_manager import compare, load_settings
from prompt_better.runs import history
from tests.support import pets
from tests.support.scripted import ScriptedModel, failure, question, whole_text

RESULTS = "prompts/Pets/results"
LISTENING = pets.SPEC | {
    "instructions": pets.SPEC["instructions"] | {"prompt": "Listen.\n\nText: {{text}}"}
}


def wrong_on(*cases):
    def script(body):
        is_hit = any(case["inputs"]["text"] in question(body) for case in cases)
        return "No idea." if is_hit else pets.truth(body)

    return script


def evaluated(project, *scripts, count=24):
    project.prompt(cases=pets.cases(count))
    model = project.serve(pets.truth)
    for model.script in scripts:
        project.report("evaluate")
    return model


def test_the_last_two_runs_show_a_regression_and_ask_no_model(project):
    model = evaluated(project, pets.truth, wrong_on(*pets.cases(8)))
    model.requests.clear()
    report = project.report("compare", code=1)
    assert report["verdict"] == "regressed"
    assert report["sides"][1]["worse"] == [f"c{n}" for n in range(8)]
    assert "The prompt is the same." in report["changes"]
    assert "8 cases got worse" in (project.root / RESULTS / "compare.md").read_text()
    assert "Verdict: regressed" in project.run("compare").out
    assert compare(load_settings()).model_dump(mode="json") == report
    assert not model.requests

    newer, older = (run["id"] for run in project.run("runs", "--json").json)
    assert older in project.run("runs").out
    assert project.report("compare", "--run", newer, "--run", older)["verdict"] == "improved"
    for one in (older, newer):
        assert project.report("compare", "--run", one, code=1)["verdict"] == "regressed"


def test_a_loss_that_chance_explains_fails_only_a_strict_gate(project):
    model = evaluated(project, pets.truth, wrong_on(*pets.cases(2)))
    assert project.report("compare")["verdict"] == "possibly worse"
    assert project.run("compare", "--strict").code == 1
    project.report("evaluate")
    assert project.report("compare", "--strict")["verdict"] == "no regression"
    model.script = lambda body: failure(500) if "loudly" in question(body) else pets.truth(body)
    project.prompt(
        cases=[*pets.cases(23), pets.cases(1)[0] | {"id": "x", "inputs": {"text": "barks loudly"}}]
    )
    project.report("evaluate", code=1)
    model.script = pets.truth
    project.report("evaluate")
    report = project.report("compare", code=1)
    assert (report["verdict"], report["sides"][1]["better"]) == ("incomplete", [])


def test_a_kept_run_pairs_by_input_and_label_rather_than_by_id(project):
    evaluated(project, pets.truth)
    (stored,) = (project.root / RESULTS / "history").glob("*.gz")
    shutil.move(stored, "baseline.jsonl.gz")
    cases = [case | {"id": f"c{n}"} for n, case in enumerate(reversed(pets.cases(30)))]
    cases[-1]["reference_output"] = {"label": "cat"}
    project.prompt(LISTENING, cases)
    project.report("evaluate")
    report = project.report("compare", "--run", "baseline.jsonl.gz")
    assert (report["count"], report["verdict"]) == (23, "no regression")
    assert "The prompt has changed." in report["changes"]
    assert "23 have the same inputs and label" in report["notes"][0]


def test_prompts_by_models_and_a_key_stays_with_its_endpoint(project, monkeypatch):
    monkeypatch.setenv("PROMPT_BETTER_STUDENT_API_KEY", "secret-key")
    project.prompt(cases=pets.cases(24))
    project.write("listening.json", LISTENING)
    own = project.serve(pets.needs_the_word_listen)
    project.models.append(other := ScriptedModel(pets.truth))
    sides = (
        "--prompt",
        "Pets",
        "--prompt",
        "listening.json",
        "--model",
        "small",
        "--model",
        f"big@{other.url}",
    )
    report = project.report("compare", *sides)
    assert [(side["label"], side["accuracy"], side["verdict"]) for side in report["sides"]] == [
        ("Pets on small", 0.3333, None),
        ("Pets on big", 1, "improved"),
        ("listening on small", 1, "improved"),
        ("listening on big", 1, "improved"),
    ]
    assert [body["model"] for body in own.requests] == ["small"] * 48
    assert sum("Listen" in whole_text(body) for body in other.requests) == 24
    assert own.headers[-1]["authorization"] == "Bearer secret-key"
    assert "secret-key" not in str(other.headers)
    for path, content in project.files().items():
        assert b"secret-key" not in (gzip.decompress(content) if path.suffix == ".gz" else content)


def test_a_failed_side_loses_no_answer_and_leaves_no_stale_summary(project):
    project.prompt(cases=pets.cases(12))
    model = project.serve(pets.truth)
    command = ("compare", "--model", "a", "--model", "b")
    project.report(*command)
    model.script = lambda body: failure(500) if body["model"] == "b" else pets.truth(body)
    assert project.run(*command).code == 1
    assert not (project.root / RESULTS / "compare.md").exists()
    model.script, model.requests[:] = pets.truth, []
    assert project.report(*command)["verdict"] == "no regression"
    assert [body["model"] for body in model.requests] == ["b"] * 12


def test_an_optimized_prompt_is_fairly_compared_only_on_sealed_cases(project):
    project.prompt(cases=pets.cases(75))
    project.serve(pets.needs_demos)
    search = project.report("optimize")
    sides = ("compare", "--prompt", "Pets", "--prompt", search["optimized_prompt_file"])
    assert "--sealed leaves those out" in project.report(*sides)["notes"][-1]
    sealed = project.report(*sides, "--sealed")
    assert (sealed["notes"], sealed["sides"][1]["comparison"]) == ([], search["comparison"])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "there are not two runs"),
        ("--run 1", 'there is no run "1"'),
        ("--run a --run b --run c", "at most twice"),
        ("--run a --model m", "no --model"),
        ("--sealed", "--sealed goes with"),
        ("--model m", "twice or more"),
        ("--model m --model m", '"m" is given twice'),
        ("--model m --model n@http://", "should be a URL"),
        (" ".join(f"--model m{n}" for n in range(13)), "the limit is 12"),
        ("--prompt Pets --prompt outputs.json", 'no string output "label"'),
        ("--prompt Pets --prompt inputs.json", "does not fit the case c0"),
    ],
)
def test_a_slip_is_named_before_any_call(project, arguments, complaint):
    project.prompt(cases=pets.cases(3))
    project.write("outputs.json", pets.SPEC | {"outputs": [{"name": "kind", "desc": "d"}]})
    inputs = {"prompt": "{{sound}}", "context": [{"name": "sound", "desc": "d"}]}
    project.write("inputs.json", pets.SPEC | {"instructions": inputs})
    model = project.serve(pets.truth)
    outcome = project.run("compare", *arguments.split())
    assert (outcome.code, model.requests) == (1, [])
    assert complaint in outcome.err


def test_a_damaged_run_is_named(project):
    evaluated(project, pets.truth, count=3)
    (stored,) = (project.root / RESULTS / "history").glob("*.gz")
    whole = stored.read_bytes()
    lines = gzip.decompress(whole).splitlines(keepends=True)
    for damaged in (
        b"",
        b"{}",
        whole[:-30],
        gzip.compress(b"".join(lines[:2])),
        gzip.compress(lines[0] + b"[]"),
    ):
        project.write("old.jsonl.gz", damaged)
        outcome = project.run("compare", "--run", "old.jsonl.gz")
        assert outcome.code == 1
        assert "old.jsonl.gz: not a whole stored run" in outcome.err


def test_the_history_lets_the_oldest_go(project, monkeypatch):
    monkeypatch.setattr(history, "MAX_RUNS", 3)
    evaluated(project, *(wrong_on(*pets.cases(n)) for n in range(5)), count=4)
    assert [run["score"] for run in project.run("runs", "--json").json] == [0, 0.1667, 0.5]
