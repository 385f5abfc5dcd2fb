"""A guide is stored beside its prompt, and answers with the model or in its place."""

import asyncio
import json
from pathlib import Path

import pytest

from prompt_better import PromptRegistry, load_prompt, save_prompt
from prompt_better.cases import load_cases
from prompt_better.changes.gate import GateResult
from prompt_better.changes.proposal import Attempt, Proposal, next_version, promote
from prompt_better.errors import InputError, ModelError, OutputError
from prompt_better.formats import companion_files, dumps_spec, load_spec, reread, save_spec
from prompt_better.guide.fit import fit_tables
from prompt_better.guide.guess import Guess
from prompt_better.guide.rules import narrowed, weigh
from prompt_better.models import Reply
from prompt_better.runtime import ask, program_of
from prompt_better.runtime.events import drain
from prompt_better.runtime.executors import ExecutorModel, ScriptedModel
from prompt_better.settings import EndpointConfig, Settings
from prompt_better.spec import FieldRule, Guide, PromptFieldSpec, PromptSpec
from prompt_better.spec.tables import Tables
from tests.support import parity
from tests.support.corpus import TEXT, field, prompt

PETS = ["cat", "dog", "fish", "bird"]
PLAIN = PromptSpec.model_validate(
    prompt("Pets", "Which pet?\n\n{{text}}", [TEXT], [field("pet", enum=PETS)])
)
SURE, UNSURE, UNFAMILIAR = ({"text": text} for text in ("purrs", "naps", "invoice"))
FILES = ["prompt.json", "pets.prompt.toml", "pets.yaml"]


def guided(purrs="Z", **rule):
    """A cat purrs, by 1.0, and naps, by 0.1 over a dog. There is no case of a bird."""

    def weights(levels, bias=0):
        none = {"scale": 1, "levels": "P"}
        return {"bias": bias, "keys": {"scale": 1000, "levels": levels}, "pieces": none}

    labels = {"labels": PETS[:3], "weights": [weights(w) for w in (f"{purrs}U", "PT", "PP")]}
    tables = Tables(
        pieces="\n",
        piece_mass={"scale": 1, "levels": "P"},
        terms="0 purrs\n0 naps\n",
        term_mass={"scale": 1, "levels": "QQ"},
        term_templates=[[("word", 0)]],
        gram_sizes=[],
        features="",
        feature_templates=[],
        familiar=weights("QQ", bias=-1),
        choices={"pet": {"kind": "label", **labels}},
        taggers={},
    )
    rules = {"pet": FieldRule(**{"sure": 0.8, "student": 0.2} | rule)}
    return PLAIN.replace(guide=Guide(tables=tables, rules=rules))


@pytest.fixture
def path(project):
    save_spec(guided(), path := Path("prompts/Pets/prompt.json"))
    return path


@pytest.mark.parametrize("name", FILES)
def test_each_format_keeps_a_guide_through_edits_and_can_lose_it(project, name):
    spec, path = guided(narrow=2), Path("prompts", name)
    assert save_prompt(spec, path) == []
    assert {file.name for file in path.parent.iterdir()} == {name, spec.guide.file}
    assert spec.guide.file in path.read_text()
    assert "purrs" not in path.read_text()
    loaded = load_spec(path)
    assert loaded.guide == spec.guide
    assert dumps_spec(loaded) == path.read_text()
    assert reread(next_version(loaded.with_fixed_text("Say.")), path).guide == spec.guide
    variants = [loaded, *(loaded.replace(guide=s.guide) for s in (PLAIN, guided(), guided("Y")))]
    assert len({variant.fingerprint for variant in variants}) == 4
    for variant in variants:
        save_spec(variant, path)
        assert load_spec(path).fingerprint == variant.fingerprint
    assert "guide" not in dumps_spec(load_spec(path).replace(guide=None))
    assert list(project.run("list-prompts").json[0]["fields"]) == ["text", "pet"]
    assert len(project.run("list-prompts").json) == 1


def test_the_name_of_a_guide_is_stable():
    assert list(companion_files(guided())) == ["guide-e1c89503d96f.json"]
    assert companion_files(PLAIN) == {}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"ZU"', '"YU"', "was altered"),
        ('"ZU"', "", "was altered"),
        ('"format_version": 1', '"format_version": 2', "Upgrade prompt-better"),
        (None, None, "is missing"),
    ],
)
def test_a_damaged_file_is_named_and_seen_on_reload(project, path, old, new, complaint):
    registry = PromptRegistry("prompts")
    file = path.with_name(registry["Pets"].spec.guide.file)
    assert "Name the prompt beside it" in project.run("info", file).err
    file.write_text(file.read_text().replace(old, new) + "\n") if old else file.unlink()
    with pytest.raises(InputError, match=f"{file.name}.*{complaint}"):
        registry["Pets"]
    assert project.run("validate").code == 1


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"enum": ["cat", "dog"]}, '"fish" is not one of its values'),
        ({"name": "animal"}, "there is no such output"),
        ({"type": "array"}, "its type has changed"),
    ],
)
def test_a_guide_that_no_longer_fits_says_what_to_do(project, path, change, complaint):
    document = project.read(path)
    document["outputs"][0] |= change
    project.write(path, document)
    with pytest.raises(InputError, match=f"{complaint}.*optimize again"):
        load_spec(path)


def test_promote_writes_the_tables_and_the_commands_mention_them(project):
    save_spec(PLAIN, path := Path("prompts/Pets/prompt.json"))
    save_spec(PLAIN, Path("before.json"))
    winner = load_spec(path).replace(guide=guided().guide)
    text, companions = dumps_spec(winner), companion_files(winner)
    assert reread(text, path, companions=companions).fingerprint == winner.fingerprint
    proposal = Proposal.about(load_spec(path), Settings())
    proposal.add(Attempt(name="winner", text=text, companions=companions, gate=GateResult()))
    promote(proposal, allow_untested=True)
    assert project.run("info", path).json["guide"]["outputs"] == ["pet"]
    assert f'+  "file": "{winner.guide.file}"' in project.run("diff", "before.json", path).out


def test_pruning_demos_keeps_the_guide(project, path):
    demo = {"inputs": {"text": "barks"}, "output": {"pet": "dog"}, "consent": "case"}
    project.write(path, project.read(path) | {"demos": {"fixed": [demo]}})
    assert project.run("demos", "--prune", path).code == 0
    assert (load_spec(path).demos.all, load_spec(path).guide) == ([], guided().guide)


@pytest.mark.parametrize(
    ("inputs", "reply", "pet", "answered_by", "students"),
    [
        (SURE, None, "cat", "guide", None),
        (UNSURE, {"pet": "dog"}, "dog", "student", {"pet": "dog"}),
        (UNSURE, {"pet": "fish"}, "cat", "both", {"pet": "fish"}),
        (UNSURE, {"pet": "bird"}, "bird", "student", {"pet": "bird"}),
        (UNFAMILIAR, {"pet": "fish"}, "fish", "student", {"pet": "fish"}),
        (UNSURE, "Meow", "cat", "both", None),
        (UNSURE, Reply(ending="refused", text="No."), "cat", "both", None),
    ],
)
def test_who_answers(path, inputs, reply, pet, answered_by, students):
    script = ScriptedModel(*[reply] * 4)
    trace = ask(ExecutorModel(script, "Pets", EndpointConfig()), program_of(guided()), inputs)
    assert (trace.answer.output, json.loads(trace.text)) == ({"pet": pet}, {"pet": pet})
    assert (trace.answer.answered_by, trace.answer.student_output) == (answered_by, students)
    events = []
    app = load_prompt(path, executor=script, hooks=[events.append])
    stream = app.stream(inputs)
    assert list(stream) == [trace.text]
    for result in (app.complete(inputs), asyncio.run(app.acomplete(inputs)), stream.result):
        assert (result.value.pet, result.answered_by) == (pet, answered_by)
    assert len(script.calls) == (0 if answered_by == "guide" else 4)
    assert drain(5)
    assert [event.output for event in events if event.is_last] == [{"pet": pet}] * 3


def test_the_guide_hides_no_outage_and_does_not_guess_at_the_unknown(path):
    with pytest.raises(ModelError, match="down"):
        load_prompt(path).run(UNSURE, ScriptedModel(Reply(ending="error", text="down")))
    with pytest.raises(OutputError):
        load_prompt(path, retries=0).run(UNFAMILIAR, ScriptedModel("Meow"))


def test_with_no_model_at_all(project, path):
    assert load_prompt(path).guess(UNSURE) == {"pet": "cat"}
    assert project.run("run", path, "--vars", json.dumps(SURE)).json == {"pet": "cat"}
    sure, unsure = (project.run("render", path, "--vars", json.dumps(v)) for v in (SURE, UNSURE))
    assert 'No request would be sent: the guide is sure, and answers {"pet": "cat"}' in sure.err
    assert "No request" not in unsure.err


def test_an_output_with_no_guide_needs_the_model(project):
    spec = guided().replace(outputs=[*PLAIN.outputs, field("name")])
    save_spec(spec, path := Path("prompt.json"))
    result = load_prompt(path).complete(SURE, ScriptedModel({"pet": "dog", "name": "Tom"}))
    assert (result.value, result.answered_by) == ({"pet": "cat", "name": "Tom"}, "both")
    assert load_prompt(path).guess(SURE) is None


def test_narrowing_changes_only_the_schema_and_keeps_a_label_with_no_case():
    def request(spec, inputs):
        return program_of(spec).start(inputs).request

    narrow = request(guided(narrow=2), UNSURE)
    assert narrow.schema["schema"]["properties"]["pet"]["enum"] == ["cat", "dog", "bird"]
    assert narrow.messages == request(PLAIN, UNSURE).messages
    assert request(guided(narrow=2), UNFAMILIAR) == request(PLAIN, UNFAMILIAR)


def test_other_guesses_can_stand_in_for_the_tables():
    program = program_of(guided(), guess=lambda *_: {"pet": Guess("fish", 1, {"fish": 1}, True)})
    assert program.start(SURE).output == {"pet": "fish"}


@pytest.mark.parametrize(
    ("students", "counts", "final"),
    [
        ([], {}, ["cat"]),
        (["dog", "cat"], {}, ["cat", "dog"]),
        (["fish", "bird"], {}, ["cat", "bird"]),
        (["bird", "dog"], {"max_count": 2}, ["cat", "bird"]),
        (["fish", "fish"], {"min_count": 2}, ["cat", "dog"]),
    ],
)
def test_the_student_votes_on_each_label_of_a_list(students, counts, final):
    pets = PromptFieldSpec(**field("pets", "array", enum=PETS, **counts))
    guess = Guess(["cat"], 0.1, {"cat": 0.7, "dog": -0.1, "fish": -0.9}, True)
    assert weigh(pets, guess, FieldRule(student=0.2), students) == final
    assert narrowed(pets, guess, FieldRule(narrow=1)) == pets


def test_a_tagged_value_yields_to_the_student_below_its_margin():
    who, rule = PromptFieldSpec(**field("who")), FieldRule(student=0.5)
    finals = [weigh(who, Guess("Tom", margin, {}, True), rule, "Tim") for margin in (0.4, 0.5)]
    assert finals == ["Tim", "Tom"]


def test_fitted_tables_give_the_same_guesses_once_they_are_stored(project):
    spec = parity.example("TicketTriage")
    cases = load_cases(spec)[:40]
    fitted = spec.replace(guide=Guide(tables=fit_tables(spec, cases, range(len(cases)))))
    save_spec(fitted, path := Path("prompt.json"))
    stored, program = load_prompt(path), program_of(fitted)
    guesses = [stored.guess(case.inputs) for case in cases]
    assert guesses == [program.guess(case.inputs).output for case in cases]
    assert len({guess.team for guess in guesses}) > 1


def test_a_users_template_is_said_to_leave_the_guide_out(project, path):
    template = project.write("own.jinja", "{{ spec.name }}")
    outcome = project.run("generate", "--source", path, "--target", "a.txt", "--template", template)
    assert (outcome.code, "leaves out the guide" in outcome.err) == (0, True)
