"""The verdict on data as it really comes: copies, rare labels, slices and repeated searches."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.verdicts import SITUATIONS, simulate
from prompt_better.scoring.objective import Objective
from prompt_better.scoring.result import CaseResult
from tests.support import authors, pets
from tests.support.scripted import demo_answers, question, teacher_saying, whole_text

PROMPT = "prompts/Pets/prompt.json"


def rare_cats(count=100):
    """Dogs, and every tenth a cat."""
    dogs, cats = ([c for c in pets.cases(243) if sound in str(c)] for sound in ("barks", "purrs"))
    return dogs[: count * 8 // 10] + cats[: count // 10]


def texts(report, cases):
    return [case["inputs"]["text"] for case in cases if case["id"] in report["evalset_ids"]]


@pytest.mark.parametrize(
    "name", [name for name in SITUATIONS if "No gain" in name or "loss" in name]
)
def test_without_a_gain_nothing_is_applied(name):
    assert not any(simulate(SITUATIONS[name], seed, guide=not seed).is_applied for seed in range(2))


@pytest.mark.parametrize("name", ["0.60 to 0.75, 150 cases", "0.40 to 0.80, 30 cases"])
def test_a_real_gain_is_mostly_proven(name):
    assert sum(simulate(SITUATIONS[name], seed, guide=False).is_improved for seed in range(8)) >= 4


def test_a_clear_gain_is_decided_early():
    ending = simulate(replace(SITUATIONS["0.40 to 0.80, 20,000 cases"], cases=2000), 0)
    assert ending.is_applied
    assert ending.calls <= 300


@pytest.mark.parametrize("objective", ["balanced", "accuracy", "macro-f1"])
def test_a_winner_that_never_gives_the_rare_label_is_not_applied(project, objective):
    before = project.prompt(cases=rare_cats()).read_bytes()
    project.serve(
        lambda b: {
            "label": "dog"
            if demo_answers(b) or ("barks" in question(b) and "ly" not in question(b))
            else "cat"
        }
    )

    report = project.report("optimize", "--apply-unproven", "--objective", objective)

    assert report["verdict"] == "no better"
    assert (project.root / PROMPT).read_bytes() == before
    assert 'label "cat" (' in report["notes"][0]


def test_a_lost_label_stops_even_a_proven_gain(project):
    project.prompt(cases=pets.cases(90))
    project.serve(
        lambda b: {
            "label": pets.truth(b)["label"].replace("bird", "cat") if demo_answers(b) else "bird"
        }
    )
    report = project.report("optimize", "--apply")
    assert (report["verdict"], report["applied"]) == ("improved", False)
    assert 'it never gives label "bird"' in report["notes"][-1]


def test_an_unproven_winner_has_to_be_asked_for_by_name(project):
    project.prompt(cases=pets.cases(9))
    project.serve(pets.needs_demos)
    report = project.report("optimize", "--apply")
    assert (report["verdict"], report["applied"]) == ("not proven", False)
    assert "more sealed cases would decide it" in report["summary"]
    assert project.report("optimize", "--apply-unproven")["applied"]


def test_each_further_try_on_the_same_cases_needs_stronger_proof(project):
    project.prompt(cases=pets.cases(30))
    project.serve(lambda body: {"label": "dog"})
    assert not any("try 2" in str(project.report("optimize")["notes"]) for _ in range(2))
    assert "try 2" in str(project.report("optimize", "--max-demos", 1)["notes"])


@pytest.mark.parametrize("twin", ["Re: {}", "FW: {} (ticket 4711)", "group"])
def test_no_case_is_shown_its_own_group(project, twin):
    cases = [
        authors.case(f"It {sound} {place}", pet, ship=True)
        for place in authors.PLACES
        for pet, sound in [random.Random(place).choice([*pets.SOUNDS.items()])]
    ]
    if twin == "group":
        cases = [case | {"group": f"Customer {n}"} for n, case in enumerate(cases)]
        copies = [
            c
            | {
                "inputs": {"text": f"{c['inputs']['text'].split()[1]} {'xyz'[n % 3] * n}"},
                "group": f"customer {n} ",
            }
            for n, c in enumerate(cases)
        ]
    else:
        copies = [
            case | {"inputs": {"text": twin.format(case["inputs"]["text"])}} for case in cases
        ]
    pairs = [(a["inputs"]["text"], b["inputs"]["text"]) for a, b in zip(cases, copies, strict=True)]
    project.prompt(cases=cases + copies)
    student = project.serve(pets.needs_demos)

    report = project.report("optimize", "--apply-unproven")
    project.report("evaluate")

    assert report["applied"]
    assert report["comparison"]["wins"] + report["comparison"]["ties"] == 12
    for body in student.requests:
        asked = {turn["content"].removeprefix("Text: ") for turn in body["messages"]}
        last = question(body).removeprefix("Text: ")
        assert not any(last in pair and set(pair) <= asked for pair in pairs)


def test_a_case_is_not_shown_its_copy_with_made_up_identifiers(project):
    cases = pets.cases(30)
    cases[0]["inputs"]["text"] = "It barks at the vicarage, says ada@lovelace.org"
    project.prompt(cases=cases)
    student = project.serve(pets.needs_demos)
    assert project.report("optimize", "--apply")["applied"]
    assert "vicarage" in (project.root / PROMPT).read_text()
    student.requests.clear()
    project.report("evaluate")
    (asked,) = (body for body in student.requests if "vicarage" in question(body))
    assert whole_text(asked).count("vicarage") == 1


def test_sealed_cases_stay_from_the_teacher_whatever_the_seed_ratio_or_order(project):
    cases = pets.cases(36)
    project.prompt(cases=cases)
    project.serve(pets.needs_the_word_listen)
    teacher = project.serve(teacher_saying("Think."), "teacher")
    sealed = texts(project.report("optimize"), cases)
    project.prompt(cases=[{k: v for k, v in c.items() if k != "id"} for c in pets.cases(39)[::-1]])

    project.report("optimize", "--seed", 1, "--train-ratio", 0.9, "--auto", "medium")
    project.run("update", "Pets", "Be brief.")

    assert len(sealed) == 27
    assert not [text for text in sealed if text in json.dumps(teacher.requests)]
    assert project.report("evaluate", "--sealed")["count"] == 27


def test_the_search_takes_no_answer_away_and_writes_no_override(project):
    outputs = [{"name": "label", "desc": "One of dog, cat or bird. Use none if it is off-topic."}]
    project.prompt(cases=pets.cases(), outputs=outputs)
    project.serve(pets.needs_demos)
    assert project.report("optimize", "--apply", "--student-temperature", 1.5)["applied"]
    written = project.read(PROMPT)
    assert (written["outputs"], written["config"]) == (outputs, pets.SPEC["config"])


def test_an_input_that_fitted_the_window_still_fits(project):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_demos, context_size=1000)
    assert project.report("optimize", "--apply")["applied"]
    assert demo_answers(project.render({"text": "It barks"}))
    assert not demo_answers(project.render({"text": "It barks " * 290}))


def test_scores_by_label_weight_and_floor(project):
    project.prompt(cases=rare_cats())
    project.serve(lambda body: {"label": "dog"})
    report = project.report("evaluate")
    assert (report["score"]["score"], report["constant_score"], report["accuracy"]) == (
        0.5,
        0.5,
        0.8889,
    )
    assert report["labels"]["label"]["dog"] == {"cases": 80, "recall": 1, "precision": 0.8889}
    assert project.report("evaluate", "--objective", "macro-f1")["score"]["score"] == 0.4706
    assert project.run("evaluate", "--min-recall", "Dog=0,9").code == 0
    assert (
        'the recall of label "cat" is 0.0%'
        in project.run("evaluate", "--min-recall", "label:cat=0.1").err
    )
    assert 'no output has the label "cow"' in project.run("evaluate", "--min-recall", "cow=1").err

    outputs = [*pets.SPEC["outputs"], {"name": "loud", "desc": "d", "type": "boolean", "weight": 3}]
    project.prompt(
        cases=[
            c | {"reference_output": c["reference_output"] | {"loud": True}} for c in rare_cats()
        ],
        outputs=outputs,
    )
    project.serve(lambda body: {"label": "dog", "loud": True})
    assert project.report("evaluate")["score"]["score"] == 0.875


def test_a_cap_on_tokens_shapes_the_winner(project):
    project.prompt(cases=pets.cases())
    student = project.serve(pets.needs_demos)
    assert project.report("optimize", "--apply", "--max-prompt-tokens", 250)["applied"]
    assert max(len(whole_text(body)) for body in student.requests) <= 3 * 250


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1, max_size=30)
)
def test_the_parts_add_up_to_the_usual_definitions(pairs):
    results = [
        CaseResult(
            "", "answered", {"x": e}, {"x": g}, scores={"field:x": e == g, "accuracy": e == g}
        )
        for e, g in pairs
    ]
    expected, given = zip(*pairs, strict=True)
    right = {label: pairs.count((label, label)) for label in expected}
    wanted = {
        "balanced": [n / expected.count(label) for label, n in right.items()],
        "macro-f1": [
            2 * n / (expected.count(label) + given.count(label)) for label, n in right.items()
        ],
    }
    for measure, by_label in wanted.items():
        total = Objective(measure=measure, label_fields=["x"]).total(results)
        assert total / len(pairs) == pytest.approx(sum(by_label) / len(by_label))


def test_a_slice_splits_the_report_and_gates(project):
    rows = [
        f"{c['inputs']['text']};{c['reference_output']['label']};{['en', 'EN', 'de'][n // 3 % 3]}"
        for n, c in enumerate(pets.cases(90))
    ]
    project.prompt()
    project.write("prompts/Pets/dataset.csv", "\n".join(["Text;Label;Locale", *rows]))
    german = {row.split(";")[0] for row in rows if row.endswith("de")}
    project.settings(slices=["locale"])
    student = project.serve(
        lambda b: pets.truth(b) if question(b)[6:] in german else {"label": "dog"}
    )
    project.report("evaluate")
    student.script = lambda b: {"label": "dog"} if question(b)[6:] in german else pets.truth(b)

    outcome = project.run("evaluate", "--fail-under", 0.7, "--json")

    scores = {
        name: (s["count"], s["score"]["score"])
        for name, s in outcome.json["Pets"]["slices"].items()
    }
    assert scores == {"locale=de": (30, 0.3333), "locale=en": (60, 1)}
    assert (outcome.code, outcome.err.count("is under")) == (1, 1)
    assert project.run("compare").err == "Pets, locale=de: regressed.\n"
    assert 'the column "land" is in no case' in project.run("evaluate", "--slice", "land").err


@pytest.mark.parametrize("grade", [0, 1])
def test_a_judge_that_cannot_tell_answers_apart_decides_nothing(project, grade):
    project.prompt(cases=pets.cases(9))
    test = {"name": "a", "inputs": {"text": "It purrs."}, "assert": [{"judge": "It says cat."}]}
    project.write("prompts/Pets/prompt.evals.yaml", [test])
    project.serve(lambda body: {"label": "dog"})
    script = authors.Teacher(
        update={"instruction": "Say dog."}, expectation_verdict={"rationale": "", "score": grade}
    )
    project.serve(script, "teacher").passes_the_judges_check = False
    before = (project.root / PROMPT).read_bytes()

    report = project.report("evaluate", "--judge", "always")

    assert (report["score"]["score"], report["average_teacher_score"]) == (0.3333, 0)
    assert "cannot judge this prompt" in report["notes"][0]
    for command in (["test"], ["update", "Pets", "Say dog."]):
        outcome = project.run(*command)
        assert (outcome.code, "cannot judge this prompt" in outcome.out + outcome.err) == (1, True)
    assert (project.root / PROMPT).read_bytes() == before
