"""`create`, `generate --goal`, `synthesize` and `generate-golden-truth`."""

import io
from collections import Counter
from pathlib import Path

import pytest

from prompt_better.formats import load_spec
from prompt_better.scoring.suite import tests_of as read_tests
from tests.support import authors, pets
from tests.support.authors import GOAL, Teacher, asked, lines
from tests.support.scripted import failure, question, whole_text

CREATE = ("create", "--goal", GOAL, "--tests", 3, "-o", "prompts/p.yaml")
DATASET = Path("prompts/Pets/dataset.jsonl")


def serve(project, student=authors.student, **steps):
    project.settings(num_threads=1)
    project.serve(student)
    return project.serve(Teacher(**steps), "teacher")


def test_the_draft_that_does_best_on_the_student_is_saved_with_its_tests(project):
    teacher = serve(project)
    outcome = project.run(*CREATE)
    assert (outcome.code, "model-labelled" in outcome.out) == (0, True)
    assert load_spec(Path("prompts/p.yaml")).template.fixed == "A dog barks, and a bird tweets."
    assert "3 passed" in project.run("test").out
    steps = [authors.step(body) for body in teacher.requests]
    assert "case" not in steps[steps.index("creator") :]


def test_an_output_never_takes_the_name_of_an_input(project):
    twin = authors.ANALYSIS["outputs"][0] | {"name": "text"}
    echo = twin | {"description": "A note.", "type": "text"}
    analysis = authors.ANALYSIS | {"outputs": [twin, echo]}
    teacher = serve(project, requirements=analysis, case="unusable")
    project.run(*CREATE)
    assert "whose new_text is" in question(asked(teacher, "case")[0])


def test_a_failing_prompt_exits_1_and_its_answers_never_become_expectations(project):
    serve(project, student=lambda body: {"label": "cat"})
    outcome = project.run(*CREATE)
    assert (outcome.code, "fails 2 of its 3 tests" in outcome.err) == (1, True)
    tests = read_tests(load_spec(Path("prompts/p.yaml")))
    assert {test.checks[0].expected["label"] for test in tests} == set(authors.SOUNDS)
    assert project.run("test").code == 1


def test_tests_that_a_constant_answer_passes_do_not_count(project):
    serve(project, student=lambda body: {"label": "cat"}, label={"label": "cat"})
    outcome = project.run(*CREATE, "--tests", 6)
    assert (outcome.code, "is not tested" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ({"requirements": "I would love to help!"}, "no usable requirements"),
        ({"requirements": authors.ANALYSIS | {"inputs": [{"name": "1", "description": ""}]}}, "cannot be a name"),
        ({"case": {"input": {"text": "It purrs all day long"}}}, "near-duplicate"),
        ({"label": "a cat, maybe"}, "unusable"),
        ({"creator": {"instruction": ""}}, "no usable draft"),
        ({"creator": failure(500)}, "did not answer"),
    ],
)  # fmt: skip
def test_a_weak_teacher_gives_a_clear_failure_and_no_file(project, steps, complaint):
    serve(project, **steps)
    files = project.files()
    outcome = project.run(*CREATE)
    assert (outcome.code, complaint in outcome.err, project.files()) == (1, True, files)


def test_after_an_outage_the_same_command_pays_for_no_step_twice(project):
    teacher = serve(project, merge=failure(503))
    assert project.run(*CREATE).code == 1
    teacher.script, teacher.requests[:] = Teacher(), []
    assert project.run(*CREATE).code == 0
    assert [authors.step(body) for body in teacher.requests] == ["merge"]


def test_a_judge_that_cannot_grade_is_no_verdict_on_the_drafts(project):
    output = {"name": "label", "description": "", "type": "text", "labels": [], "optional": False}
    written = [{"input": {"text": text}, "answer": {"label": "cat"}} for text in authors.PLACES * 2]
    analysis = authors.ANALYSIS | {"outputs": [output]}
    serve(project, requirements=analysis, case=written, expectation_verdict=failure(500))
    outcome = project.run(*CREATE)
    assert (outcome.code, "not graded" in outcome.err, Path("prompts").exists()) == (1, True, False)


@pytest.mark.parametrize("existing", ["prompts/p.yaml", "prompts/p.evals.yaml"])
def test_nothing_is_replaced_without_force(project, existing):
    teacher = serve(project)
    project.write(existing, "mine")
    assert ("--force" in project.run(*CREATE).err, teacher.requests) == (True, [])
    assert project.run(*CREATE, "--force").code == 0
    assert Path(f"{existing}.bak").read_text() == "mine"


def test_each_seat_gets_the_model_that_is_named(project):
    teacher = serve(project)
    project.run(*CREATE, "--creator", "a", "--creator", "b", "--judge-model", "j")
    assert [body["model"] for body in asked(teacher, "creator")] == ["a", "b", "a"]
    assert [body["model"] for body in asked(teacher, "merge")] == ["j"]


def test_an_output_is_neither_repeated_nor_named_after_one_of_its_labels(project):
    outputs = [authors.ANALYSIS["outputs"][0] | {"name": name} for name in ("dog", "Cat")]
    analysis = authors.ANALYSIS | {"outputs": outputs}
    teacher = serve(project, requirements=analysis, situations=failure(500))
    project.run(*CREATE)
    assert "whose category is: cat" in question(teacher.requests[-1])


def test_generate_takes_a_goal_or_a_file_with_a_brief(project):
    teacher = serve(project)
    assert project.run("generate", "--goal", GOAL).code == 0
    assert Path("prompts/say-which-pet-a-note-is-about.prompt.toml").is_file()

    brief = '[brief]\noutcome = "Name the pet."\nconstraints = "No fish."\nsource_text = "Zoo"'
    project.write("prompt-ninja.toml", brief)
    assert project.run("generate").code == 0
    assert "Zoo" in question(asked(teacher, "requirements")[-1])
    assert "No fish." in question(asked(teacher, "creator")[-1])
    assert len(project.run("list-prompts").json) == 2
    assert project.run("generate", "--goal", GOAL, "--language", "swift").code == 2


def pdf_saying(text):
    import pypdf
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def table(**keys):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in keys.items()})

    writer, stream, file = pypdf.PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(200, 200)
    font = table(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page.update(table(Resources=table(Font=table(F=font))))
    stream.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
    page.replace_contents(stream)
    writer.write(file)
    return file.getvalue()


def test_references_reach_the_teacher_as_text(project):
    pytest.importorskip("pypdf")
    document = pytest.importorskip("docx").Document()
    document.add_table(1, 1).cell(0, 0).text = "in a Word table"
    document.save("a.docx")
    project.write("b.pdf", pdf_saying("in a PDF"))
    project.write("c.csv", "in,a,CSV")
    teacher = serve(project)
    project.run(*CREATE, *(f"--reference={name}" for name in ("a.docx", "b.pdf", "c.csv")))
    told = question(teacher.requests[0])
    assert [text in told for text in ("in a Word table", "in a PDF", "in,a,CSV")] == [True] * 3


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.exe", "x", "a reference ends in"),
        ("a.txt", "x" * 30_001, "over the limit"),
        ("a.md", b"\xff\xfe", "cannot be read"),
        ("a.md", " ", "no text"),
    ],
    ids=["suffix", "length", "encoding", "empty"],
)
def test_a_bad_reference_is_refused_before_any_call(project, name, content, complaint):
    teacher = serve(project)
    outcome = project.run(*CREATE, "--reference", project.write(name, content))
    assert (outcome.code, complaint in outcome.err, teacher.requests) == (1, True, [])


def test_synthesize_fills_the_rarest_labels_and_every_report_says_who_labelled(project):
    project.prompt(cases=[case for case in pets.cases(9) if "purrs" in case["inputs"]["text"]])
    before = DATASET.read_text()
    teacher = serve(project)
    assert project.run("synthesize", "-n", 9).code == 0
    assert DATASET.read_text().startswith(before)
    labels = Counter(case["reference_output"]["label"] for case in lines(DATASET))
    assert labels == {"cat": 4, "dog": 4, "bird": 4}
    assert [case.get("labelled_by") for case in lines(DATASET)] == [None] * 3 + ["model"] * 9
    assert not any("whose label is" in whole_text(body) for body in asked(teacher, "Pets"))

    for command in (("evaluate", "--judge", "never"), ("optimize", "--teacher-model", "")):
        assert "are model-labelled" in project.run(*command).out
        for page in ("report.html", "report.md"):
            assert "are model" in DATASET.with_name("results").joinpath(page).read_text()
    assert (
        "are model-labelled"
        in project.run("compare", "--model=a", "--model=b", "--judge=never").out
    )


def test_synthesize_drops_repeats_and_disagreements(project):
    project.prompt()
    project.write("prompts/Pets/prompt.evals.yaml", "- {name: a, inputs: {text: It barks at the door}, assert: [contains: dog]}")  # fmt: skip
    texts = ["It barks at the door!", "It purrs on my lap", "A mystery", "It purrs on my lap."]
    serve(project, case=[{"input": {"text": text}} for text in texts])
    made = project.run("synthesize", "-n", 3, "--json").json
    assert [case["inputs"]["text"] for case in made["cases"]] == ["It purrs on my lap"]
    assert made["dropped"] == {"near-duplicate": 7, "labelled differently": 1}
    assert made["uncovered"] == ['label = "dog"', 'label = "bird"']


def test_values_are_made_up_first_and_the_input_has_to_hold_them(project):
    outputs = [{"name": "pet", "desc": ""}, {"name": "age", "desc": "", "type": "integer", "optional": True}]  # fmt: skip
    project.prompt(outputs=outputs)
    answer = {"pet": "Rex", "age": None}
    teacher = serve(project, case=[{"answer": answer}, {"input": {"text": "Rex!"}}], label=answer)
    assert project.run("synthesize", "-n", 1).code == 0
    assert question(asked(teacher, "case")[1]).endswith('It has no age.\nIt must contain: "Rex"')
    assert lines(DATASET)[0]["reference_output"] == answer


@pytest.mark.parametrize(("text", "code"), [("Get a box of dog treats", 1), ("Rex is hungry", 0)])
def test_a_sentence_may_be_reworded_but_a_quote_may_not(project, text, code):
    project.prompt(outputs=[{"name": "item", "desc": ""}])
    case = {"answer": {"item": "box of dog treats"}, "input": {"text": text}}
    serve(project, case=case, label={"item": "Get a box of dog treats"})
    assert project.run("synthesize", "-n", 1).code == code


def test_every_missing_golden_file_is_filled_and_no_other_is_touched(project):
    project.prompt()
    for name, text in {"a": "It purrs", "b": "It barks", "c": "It chirps", "d": "?"}.items():
        project.write(f"prompts/Pets/dataset/{name}.json", {"inputs": {"text": text}})
    mine = project.write("prompts/Pets/golden-truth/a.json", {"reference_output": {"label": "dog"}})
    project.serve(lambda body: "Hm" if "?" in question(body) else pets.truth(body), "teacher")
    outcome = project.run("generate-golden-truth")
    assert (outcome.code, "1 of 3" in outcome.err, "d.json" in outcome.err) == (1, True, True)
    goldens = [project.read(path) for path in sorted(mine.parent.iterdir())]
    assert [g["reference_output"]["label"] for g in goldens] == ["dog", "dog", "bird"]
    assert [g.get("labelled_by") for g in goldens] == [None, "model", "model"]
