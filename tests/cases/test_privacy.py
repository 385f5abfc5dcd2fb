"""No case's text ships without consent, and no identifier ships with it."""

import csv
import json
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompt_better.cases.duplicates import near_duplicate_groups
from prompt_better.cases.identity import fold
from tests.support import pets
from tests.support.scripted import demo_answers, question, teacher_saying, whole_text
from tests.support.searching import OPTIMIZED, OPTIMIZERS, learner, wise_teacher

PROMPT = "prompts/Pets/prompt.json"
DATASET = "prompts/Pets/dataset.jsonl"
LANGUAGES = ["swift", "kotlin", "typescript"]
SURNAMES = ["Okonkwo", "Lindqvist", "Marchetti", "Takahashi", "Dubois"]
IDENTIFIERS = [
    lambda n: f"4111 1111 1111 {1000 + n}",
    lambda n: f"owner{n}@mailhost.org",
    lambda n: f"+1 415 555 {2000 + n}",
    lambda n: f"DE89 3704 0044 0532 {3000 + n} 00",
    lambda n: f"sk-live-Zq8{n:02}Xw71LmPq45RtYu",
    lambda n: f"https://files.test/d?token=Hj3k{n:02}Lm9Qw2Zx",
]

COPIER = """
import json, dspy
from prompt_better.dspy_manager import BaseOptimizer

class Copier(BaseOptimizer):
    def compile(self, config, spec, specs, student_lm, teacher_lm, trainset, evalset, metric, module):
        rows = [json.loads(line) for line in open("prompts/Pets/dataset.jsonl")][:12]
        texts = [row["inputs"]["text"] for row in rows]
        texts = texts[:4] + [text.upper() + "!" for text in texts[4:8]] + [text[3:] for text in texts[8:]]
        module.predict.demos = [dspy.Example(text=text, label="dog") for text in texts]
        words = f"Listen. One said: {texts[0]}. Ask Mr Okonkwo. Call {texts[2].partition('at ')[2]}."
        module.predict.signature = module.predict.signature.with_instructions(words)
        return module
"""


def secret(number):
    return IDENTIFIERS[number % len(IDENTIFIERS)](number)


def private_cases(count=60):
    return [
        {
            "id": case["id"],
            "inputs": {
                "text": f"{case['inputs']['text']}, says Mr {SURNAMES[n % 5]} at {secret(n)}"
            },
            "reference_output": case["reference_output"],
            "labelled_by": "model",
        }
        for n, case in enumerate(pets.cases(count))
    ]


def unmarked(count=60):
    return [case | {"ship": None} for case in pets.cases(count)]


def quoting_teacher(body):
    """Copies the last case that it was shown into whatever it writes."""
    shown = re.findall(r"It \w+ \w+ in the \w+, says Mr \w+ at [^\"\n\\]+", whole_text(body))
    if '"label"' in json.dumps(body.get("response_format", {})) or not shown:
        return wise_teacher(body)
    return teacher_saying(f"Listen to the sound. For one: {shown[-1]}. Mind Mr Dubois.")(body)


def stageable():
    """The text of all that `git add` would take, but for the dataset itself."""
    subprocess.run(["git", "init", "-q"], check=True)
    listed = subprocess.run(
        ["git", "ls-files", "-oz", "--exclude-standard"], capture_output=True, text=True, check=True
    )
    files = [Path(name) for name in listed.stdout.split("\0") if name and name != DATASET]
    return {file.as_posix(): file.read_text() for file in files if file.suffix != ".py"}


def generate(project, *flags, language="swift"):
    return project.run("generate", "--target", f"App/{language}", "--language", language, *flags)


def applied(project, cases, *flags):
    project.prompt(cases=cases)
    project.serve(pets.needs_demos)
    report = project.report("optimize", "--apply", *flags)
    assert report["applied"]
    return report


def shipped_texts(project):
    demos = project.read(PROMPT).get("demos", {})
    return {demo["inputs"]["text"] for demo in demos.get("fixed", []) + demos.get("pool", [])}


@pytest.mark.parametrize("has_consent", [False, True])
@pytest.mark.parametrize("optimizer", [*OPTIMIZERS, "copier.py"])
def test_what_is_generated_or_stageable_holds_nothing_private(project, optimizer, has_consent):
    cases = private_cases()
    project.prompt(cases=cases)
    project.write("copier.py", COPIER)
    project.write("mine.txt.jinja", "{{ spec.model_dump() }}")
    project.serve(learner)
    project.serve(quoting_teacher, "teacher")
    project.settings(ship_cases=has_consent or None, judge="never")

    project.report("evaluate")
    report = project.report("optimize", "--optimizer", optimizer, "--apply")
    project.report("compare", "--prompt", PROMPT, "--prompt", OPTIMIZED)
    for language in LANGUAGES:
        assert generate(project, language=language).code == 0
    project.run(
        "generate", "--source", OPTIMIZED, "--target", "App/a.txt", "--template", "mine.txt.jinja"
    )
    assert project.run("convert", OPTIMIZED, "App/pets.yaml").code == 0

    files = stageable()
    assert {
        "App/a.txt",
        "prompts/Pets/results/report.md",
        "prompts/Pets/results/compare.md",
    } <= files.keys()
    text = fold(" ".join(files.values()))
    assert [n for n in range(60) if fold(secret(n)) in text] == []
    quoted = [c for c in pets.cases() if fold(c["inputs"]["text"][3:]) in text]
    if not has_consent:
        assert quoted == report["demo_ids"] == []
        assert [name for name in SURNAMES if name.lower() in text] == []
        assert any("--ship-cases" in note for note in report["notes"])
    elif optimizer in ("predict", "bootstrap"):
        assert quoted
        assert report["shipment"]["replaced"]["card number"] > 0


@pytest.mark.parametrize("has_consent", [False, True])
def test_update_and_improve_ship_nothing_private(project, has_consent):
    cases = private_cases()
    cases[1] |= {"from_production": True}
    project.prompt(cases=cases)
    project.serve(pets.needs_demos)
    project.serve(lambda body: {"instruction": f"Mind Mr Dubois, at {secret(4)}."}, "teacher")
    project.settings(ship_cases=has_consent or None)

    assert project.run("update", PROMPT, "Be careful.").code == 1
    assert project.run("improve", "--apply").code == (0 if has_consent else 1)

    text = " ".join(stageable().values())
    assert not any(secret(n) in text for n in range(60))
    assert ("Dubois" in text) == has_consent
    assert pets.cases()[1]["inputs"]["text"] not in text, "production text needs its own mark"


@pytest.mark.parametrize("way", ["flag", "variable", "settings"])
def test_each_way_of_giving_consent_lasts_until_it_is_withdrawn(project, monkeypatch, way):
    cases = unmarked()
    cases[0]["ship"] = False
    with monkeypatch.context() as patch:
        if way == "variable":
            patch.setenv("PROMPT_BETTER_SHIP_CASES", "true")
        project.settings(ship_cases=way == "settings" or None)
        report = applied(project, cases, *["--ship-cases"] * (way == "flag"))

    assert report["demo_ids"]
    assert "c0" not in report["demo_ids"]
    assert generate(project).code == 0
    project.settings(ship_cases=None if way == "settings" else False)
    assert "no consent" in generate(project).err


@pytest.mark.parametrize("answer", [True, False])
def test_a_terminal_user_is_asked_once(project, monkeypatch, answer):
    project.prompt(cases=private_cases())
    project.serve(pets.needs_demos)
    questions = []
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda text, **_: questions.append(text) or answer)

    first = project.run("optimize", "--json")
    project.run("optimize")

    assert len(questions) == 1
    assert "60 of your cases" in first.err
    assert "says Mr" in first.err
    assert bool(first.json["Pets"]["demo_ids"]) == answer
    assert project.read("prompt-better.json")["ship_cases"] is answer


def test_an_identifier_changes_alike_in_an_input_and_its_answer(project):
    outputs = [{"name": "contact", "desc": "Where to write."}]
    cases = [
        {
            "inputs": {"text": f"{case['inputs']['text']}: p{n}@mailhost.org"},
            "reference_output": {"contact": f"p{n}@mailhost.org"},
        }
        for n, case in enumerate(pets.cases())
    ]
    project.prompt(cases=cases, outputs=outputs)
    student = project.serve(
        lambda body: {"contact": question(body).split()[-1] if demo_answers(body) else "?"}
    )

    project.report("optimize", "--ship-cases", "--apply")

    demos = project.read(PROMPT)["demos"]
    assert all(
        d["inputs"]["text"].endswith(d["output"]["contact"])
        for d in demos.get("pool") or demos["fixed"]
    )
    assert not any(
        "mailhost" in m["content"] for body in student.requests for m in body["messages"][:-1]
    )
    assert generate(project).code == 0


def test_withdrawn_demos_stop_generate_until_one_command_takes_them_out(project):
    cases = pets.cases()
    marked, deleted, relabelled = (
        int(name[1:]) for name in applied(project, cases)["demo_ids"][:3]
    )
    assert generate(project).code == 0
    texts = {cases[at]["inputs"]["text"] for at in (marked, deleted, relabelled)}
    cases[marked]["ship"] = "no"
    label = cases[relabelled]["reference_output"]
    label["label"] = "cat" if label["label"] == "dog" else "dog"
    project.write(DATASET, "\n".join(json.dumps(c) for at, c in enumerate(cases) if at != deleted))

    for flags in ((), ("--check",)):
        refused = generate(project, *flags)
        assert (refused.code, "demos --prune" in refused.err) == (1, True)
    findings = project.run("lint", "--json").json[0]["findings"]
    assert [finding["code"] for finding in findings] == ["PB004", "PB005"]
    faults = project.report("demos", code=1)["faults"]
    assert faults == {f"c{marked}": "marked", f"c{deleted}": "deleted", f"c{relabelled}": "stale"}
    assert {f"c{marked}", f"c{deleted}"}.isdisjoint(project.report("optimize")["demo_ids"])

    before, calls = shipped_texts(project), len(project.models[0].requests)
    assert project.run("demos", "--prune").code == 0
    assert shipped_texts(project) == before - texts
    assert len(project.models[0].requests) == calls
    assert generate(project).code == 0
    assert not any(text in " ".join(stageable().values()) for text in texts)


def test_demos_that_recorded_no_consent_are_told_from_the_authors_own(project):
    cases = private_cases(3) + unmarked(9)[3:]
    copies = [
        {"id": c["id"], "inputs": c["inputs"], "output": c["reference_output"]} for c in cases[2:4]
    ]
    own = {"inputs": {"text": "It barks at me@mailhost.org"}, "output": {"label": "dog"}}
    gone = {"id": "row-77", "inputs": {"text": "Gone"}, "output": {"label": "dog"}}
    project.prompt(cases=cases, demos={"fixed": [*copies, gone, own]})

    assert project.report("demos", code=1)["faults"] == {
        "c2": "no consent",
        "c3": "no consent",
        "row-77": "deleted",
    }
    project.settings(ship_cases=True)
    assert project.report("demos", "--prune")["faults"] == {"c2": "identifier", "row-77": "deleted"}
    assert project.read(PROMPT)["demos"]["fixed"] == [copies[1], own]


def test_the_authors_own_demos_survive_a_search_without_consent(project):
    own = [{"id": "mine", "inputs": {"text": "It barks"}, "output": {"label": "dog"}}]
    project.prompt(cases=unmarked(), demos={"fixed": own})
    project.serve(pets.needs_the_word_listen)
    project.serve(teacher_saying("Listen to the sound."), "teacher")

    assert project.report("optimize", "--apply")["applied"]
    assert project.read(PROMPT)["demos"]["fixed"] == own


def test_cases_from_elsewhere_are_found_again_and_can_be_done_without(project):
    project.prompt()
    project.write("data/rows.jsonl", "\n".join(map(json.dumps, pets.cases())))
    project.serve(pets.needs_demos)
    project.report("optimize", "--apply", "--dataset", "data/rows.jsonl")

    assert generate(project).code == 0
    Path("data/rows.jsonl").rename("moved.jsonl")
    assert "--dataset" in generate(project).err
    assert (
        generate(project, "--dataset", "moved.jsonl").code
        == generate(project, "--no-dataset").code
        == 0
    )


@pytest.mark.parametrize(("title", "cell"), [("Ship?", "no"), ("SHIP", "FALSCH"), (" ship ", "N")])
def test_a_mark_is_obeyed_however_it_is_typed_and_covers_copies(project, title, cell):
    rows = [[c["inputs"]["text"], c["reference_output"]["label"], ""] for c in pets.cases()]
    marked = [
        [f"My {w} {s} at night and wakes my {w} neighbour", k, cell]
        for (k, s), w in zip(pets.SOUNDS.items(), ["old", "new", "shy"], strict=True)
    ]
    copies = [
        [form.format(text), label, ""]
        for text, label, _ in marked
        for form in ("Re: {}", "Fwd: FW: {} #4711", "See below. {} Sent from my phone")
    ]
    with project.write("prompts/Pets/dataset.csv", "").open("w", newline="") as file:
        csv.writer(file).writerows([["text", "label", title], *rows, *marked, *copies])

    applied(project, None, "--ship-cases")

    assert shipped_texts(project)
    assert "neighbour" not in Path(PROMPT).read_text()


@pytest.mark.parametrize(
    "keys",
    [
        {"shipp": False},
        {"do_not_ship": "x"},
        {"mayShip": "no"},
        {"ship": "never"},
        {"metadata": {"ship": False}},
    ],
)
def test_a_mark_that_is_not_understood_is_refused_by_name(project, keys):
    project.prompt(cases=[unmarked(1)[0] | keys])
    outcome = project.run("optimize", "--student-model", "local:x")
    assert outcome.code == 1
    assert re.search(r'line 1: "\w*ship\w*"', outcome.err, re.IGNORECASE)


def test_other_words_about_shipping_are_no_marks(project):
    project.write(
        "prompts/Pets/dataset.csv", "text,label,shipped,ship date\nIt barks,dog,yes,2026-07-24\n"
    )
    project.prompt()
    project.serve(pets.truth)
    assert project.report("evaluate")["accuracy"] == 1


def test_the_count_is_the_same_everywhere(project):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_demos)
    terminal = project.run("optimize", "--apply").out
    count, results = len(shipped_texts(project)), Path("prompts/Pets/results")
    size = project.report("demos")["bytes"]

    for text in (
        terminal,
        generate(project).err,
        project.run("demos").out,
        (results / "report.html").read_text(),
        (results / "report.md").read_text(),
    ):
        assert f"{count} of your cases ({size:,} bytes)" in text


@pytest.mark.parametrize("ignored", ["*.html\nhistory/\n", None])
def test_results_stay_out_of_git_also_in_a_folder_that_exists(project, ignored):
    outputs = [{"name": "label", "desc": "A diagnosis."}]
    cases = [
        c
        | {
            "id": f"patient {n}",
            "ship": n == 0 or None,
            "reference_output": {"label": f"ailment{n}"},
        }
        for n, c in enumerate(pets.cases(4))
    ]
    project.prompt(cases=[*cases, cases[1] | {"id": "patient 9"}], outputs=outputs)
    project.write("prompts/Pets/results/compare.md", "ailment2")
    project.write("prompts/Pets/results/optimize-report.json", "ailment3")
    if ignored:
        project.write("prompts/Pets/results/.gitignore", ignored)
    project.serve(pets.truth)

    project.report("evaluate")

    text = " ".join(stageable().values())
    assert re.findall(r"ailment\d|patient \d", text) == ["patient 0", "ailment0"]
    assert Path("prompts/Pets/results/.gitignore").read_text().endswith(ignored or "")


WORDS = st.lists(st.text("abcdefgh", min_size=3, max_size=6), min_size=9, max_size=25).map(" ".join)


@given(
    st.lists(WORDS, min_size=1, max_size=8),
    st.sampled_from(["re: {}", "aw: fwd: {}!", "{} (ticket 17)", "dear all, {} bye"]),
)
def test_a_copy_is_in_the_group_of_its_original(texts, form):
    groups = near_duplicate_groups([*texts, *map(form.format, texts)])
    assert groups[: len(texts)] == groups[len(texts) :]


def test_texts_from_one_template_are_not_copies():
    keys = [fold(case["inputs"]["text"]) for case in pets.cases(240)]
    assert len(set(near_duplicate_groups(keys))) == 240
