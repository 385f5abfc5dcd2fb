"""The search with a guide: who answers what, and that no case is answered by its own lesson."""

import json
import random
import string
from pathlib import Path
from statistics import fmean

import pytest

from prompt_better import load_prompt
from prompt_better.cases import load_cases
from prompt_better.formats import save_spec
from prompt_better.guide.fit import fit_tables
from prompt_better.guide.guess import Guesser
from prompt_better.spec import FieldRule, Guide
from tests.support import authors, pets
from tests.support.scripted import question

PROMPT = Path("prompts/Pets/prompt.json")


@pytest.fixture(autouse=True)
def with_guide(project, monkeypatch):
    monkeypatch.delenv("PROMPT_BETTER_GUIDE")


def private(count=60):
    return [case | {"ship": None} for case in pets.cases(count)]


def noise(count):
    """Labels that only knowledge of each text could give."""
    chance = random.Random(0)
    texts = [
        " ".join("".join(chance.choices(string.ascii_lowercase, k=5)) for _ in range(6))
        for _ in range(count)
    ]
    return {text: chance.choice([*pets.SOUNDS]) for text in texts}


def test_a_guide_spares_a_weak_student_and_ships_no_case(project):
    project.prompt(cases=private())
    project.write(
        "prompts/Pets/prompt.evals.yaml",
        [
            {
                "name": "a",
                "inputs": {"text": "It purrs in the barn"},
                "assert": [{"contains": "cat"}],
            }
        ],
    )
    student = project.serve(lambda body: {"label": "dog"})

    outcome = project.run("optimize", "--apply")

    report = project.read("prompts/Pets/results/optimize-report.json")
    after = report["teacher_evaluation"]
    assert (report["verdict"], report["applied"], report["demo_ids"]) == ("improved", True, [])
    assert after["guide_score"]["score"] == 1
    assert after["model_share"] < 0.2
    assert "inputs reach the model" in " ".join(outcome.out.split())
    shipped = "".join(path.read_text() for path in PROMPT.parent.glob("*.json"))
    assert not any(case["inputs"]["text"] in shipped for case in private())
    student.requests.clear()
    result = load_prompt(PROMPT).complete({"text": "It chirps softly in the garden"})
    assert (result.value.label, result.answered_by, student.requests) == ("bird", "guide", [])
    assert load_prompt(PROMPT).complete({"text": "Привет, как дела"}).answered_by == "student"
    assert project.report("evaluate", "--no-guide")["accuracy"] == 0.3333


def test_a_student_that_knows_more_than_the_cases_keeps_the_work(project):
    truth = noise(150)
    project.prompt(cases=[authors.case(text, label) for text, label in truth.items()])
    project.serve(lambda body: {"label": truth[question(body).split("Text: ")[1][:35]]})
    after = project.report("optimize")["teacher_evaluation"]
    assert after["accuracy"] >= 0.97


def test_evaluate_never_scores_what_the_guide_learned_by_heart(project):
    truth = noise(45)
    copies = [
        authors.case(f"{text} #{n}", label, group=f"{n}{text}")
        for text, label in truth.items()
        for n in range(3)
    ]
    project.prompt(cases=copies)
    project.serve(lambda body: "No idea.")
    spec = load_prompt(PROMPT).spec
    cases = load_cases(spec)
    guide = Guide(
        tables=fit_tables(spec, cases, range(len(cases))), rules={"label": FieldRule(sure=0)}
    )
    save_spec(spec.replace(guide=guide), PROMPT)
    by_heart = [
        load_prompt(PROMPT).guess({"text": text}).label == label
        for text, label in list(truth.items())[:10]
    ]

    assert all(by_heart)
    assert project.report("evaluate")["guide_score"]["score"] < 0.6


def test_more_cases_can_prove_a_better_guide(project):
    rename = {"dog": "cat", "cat": "bird", "bird": "dog"}
    project.prompt(cases=private(45))
    project.serve(lambda body: {"label": "dog"})
    assert project.report("optimize", "--apply")["applied"]
    sounds = {"dog": "zorbs", "cat": "quints", "bird": "flerps"}
    more = [
        authors.case(f"It {sounds[rename[pet]]} {mood} in the {place}", rename[pet])
        for pet in sounds
        for mood in pets.MOODS[:5]
        for place in pets.PLACES[:5]
    ]
    project.prompt(json.loads(PROMPT.read_text()), private(45) + more)
    assert project.report("optimize", "--apply")["applied"]


def test_a_label_with_no_case_is_the_students(project):
    outputs = [pets.SPEC["outputs"][0] | {"enum": [*pets.SOUNDS, "cow"]}]
    project.prompt(cases=private(), outputs=outputs)
    project.serve(lambda body: {"label": "cow" if "moos" in question(body) else "dog"})
    assert project.report("optimize", "--apply")["applied"]
    run = load_prompt(PROMPT).run
    assert [
        run({"text": f"It {sound} softly in the barn"}).label for sound in ("moos", "purrs")
    ] == ["cow", "cat"]


@pytest.mark.parametrize("flags", [["--no-guide"], ["--optimizer", "bootstrap"]])
def test_other_searches_give_a_plain_prompt(project, flags):
    project.prompt(cases=pets.cases())
    project.serve(pets.needs_demos)
    assert project.report("optimize", "--apply", *flags)["applied"]
    assert "guide" not in project.read(PROMPT)


def test_an_update_keeps_the_guide(project):
    project.prompt(cases=private())
    project.serve(lambda body: {"label": "dog"})
    project.report("optimize", "--apply")
    guide = project.read(PROMPT)["guide"]
    project.serve(authors.Teacher(update={"instruction": "Name the pet."}), "teacher")
    assert project.run("update", "Pets", "Be brief.").code == 0
    assert (project.read(PROMPT)["guide"], "Name the pet." in PROMPT.read_text()) == (guide, True)


def test_a_rare_label_is_still_found(project):
    example = Path(__file__).parents[2] / "example/prompts/TicketTriage"
    spec = load_prompt(example / "prompt.json").spec
    cases = load_cases(spec)
    urgent, calm = ([c for c in cases if c.reference_output["urgent"] is v] for v in (True, False))
    known = calm + urgent[:15]
    guesser = Guesser(fit_tables(spec, known, range(len(known))))
    assert fmean(guesser.guess(c.inputs["text"])["urgent"].value for c in urgent[15:]) > 0.5
