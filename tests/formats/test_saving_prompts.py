"""Saving and converting prompts, in each format."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_better import (
    load_prompt,
    save_prompt,
)
from prompt_better.formats import dumps_spec, loads_spec
from prompt_better.render import Renderer
from prompt_better.spec import Demo, Demos, Layout, PromptConfig
from tests.support import formats, pets
from tests.support.formats import YAML, toml

ROOT = Path(__file__).parents[2]


TEXT = st.text(st.characters(codec="utf-8"), max_size=12) | st.lists(
    st.sampled_from(
        [
            "yes",
            "No",
            "1e3",
            "0o7",
            "1:30",
            "~",
            "2026-01-01",
            "{{ text }}",
            "{%",
            "{#",
            "\n",
            "\r",
            " ",
            "'",
            '"""',
            "\\",
            "#",
            ": ",
            "- ",
            "é",
            "\x85",
            "\x1b",
        ]
    ),
    max_size=5,
).map("".join)
NOTE = {"name": "note", "desc": "", "optional": True}
SOURCES = [
    ("json", json.dumps(pets.SPEC)),
    ("toml", toml()),
    (
        "toml",
        toml(
            "prompt_ninja.JsonObjectOutput",
            more='[[prompt_better.outputs]]\nname = "note"\ndesc = ""\noptional = true',
        ),
    ),
    ("toml", toml().replace('system = "Name the animal."\n', "").replace("\n", "\r\n")),
    ("yaml", YAML),
    ("yaml", YAML.replace("Name the animal.", "Name the animal.  # keep it short")),
    (
        "yaml",
        YAML.replace(
            "- system: Name the animal.", "- Ready?\n  - {role: assistant, content: Go on.}"
        ),
    ),
    (
        "yaml",
        "# Who made that noise?\n---\nname: n\ndescription: d\ntemplate: |\n    Name it.\n    {% if text %}{{ text }}{% endif %}\n",
    ),
]


@settings(max_examples=80)
@given(
    st.sampled_from(SOURCES),
    TEXT,
    TEXT,
    st.lists(st.tuples(TEXT, TEXT | st.none()), max_size=2),
    st.sampled_from(["system", "user"]),
    st.sampled_from([0, 1e-7, 0.7]),
)
def test_save_then_load_keeps_the_fingerprint_and_the_request(
    source, fixed, hint, examples, place, temperature
):
    kind, text = source
    original = loads_spec(text, kind)
    (field,) = original.outputs
    answers = {"label": lambda _: "cat", "text": lambda said: said or "", "note": lambda said: said}
    demos = [
        Demo(inputs={"text": asked}, output={field.name: answers[field.name](said)})
        for asked, said in examples
    ]
    changed = original.with_fixed_text(fixed).replace(
        outputs=[field.replace(desc=hint)],
        demos=Demos.of(demos, demos, 1, window=900),
        layout=Layout(instructions=place),
        config=PromptConfig(temperature=temperature),
    )

    saved = dumps_spec(changed)
    loaded = loads_spec(saved, kind)

    assert loaded.fingerprint == changed.fingerprint
    assert Renderer(loaded).render({"text": hint}) == Renderer(changed).render({"text": hint})
    assert loaded.placeholders == ["text"]
    assert kind == "json" or dumps_spec(original) == text
    if fixed.strip():  # A message that is removed takes the comments around it along.
        assert all(comment in saved for comment in re.findall(r"# [A-Za-z ]+", text))


@pytest.mark.parametrize("middle", ["p.prompt.toml", "p.yaml"])
def test_prompt_json_converts_and_comes_back_with_the_same_request(project, middle):
    context = [
        {"name": "text", "desc": "Heard."},
        {"name": "room", "desc": "Where.", "default": "hall"},
    ]
    demo = {"inputs": {"text": "purrs"}, "output": {"label": "cat", "note": None}}
    source = project.prompt(
        instructions={"prompt": "Name {% it %}.\n\nText: {{text}}", "context": context},
        outputs=[*pets.SPEC["outputs"], NOTE | {"quoted": True}],
        demos={"fixed": [demo]},
    )
    for old, new in ((source, middle), (middle, "back/prompt.json"), (middle, "again.yaml")):
        assert project.run("convert", old, new).code == 0
        assert project.render({"text": "x"}, new) == project.render({"text": "x"}, source)
        assert load_prompt(new).spec.outputs[1].quoted
    assert "--force" in project.run("convert", source, middle).err


def test_convert_says_what_a_format_cannot_hold(project):
    formats.with_classes(project)
    test = '[[tests]]\nvariable.on = true\nexpected_output = "A cat."'
    source = project.write(
        "p.prompt.toml", toml("pet_models.Animal", "On: {{on}}", [("on", "bool")], test)
    )
    losses = " ".join(save_prompt(load_prompt(source), "prompt.json"))
    for words in ("Comments", "embedded tests", "not Animal", "'On: True' becomes 'On: true'"):
        assert words in losses
    assert project.run("convert", source, "strict.yaml", "--strict").code == 1
    assert not (project.root / "strict.yaml").exists()
    project.write(
        "loop.yaml", YAML.replace("{{ text }}", "\\n{% for x in text %}{{ x }}{% endfor %}")
    )
    assert "the user message: line 2" in project.run("convert", "loop.yaml", "loop.prompt.toml").err


def test_the_editor_schemas_accept_what_loads():
    import tomllib

    for name, document in (
        ("prompt-yaml", yaml.safe_load(YAML)),
        ("prompt-toml", tomllib.loads(toml())),
    ):
        schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
        jsonschema.validate(document, schema)
        assert not jsonschema.Draft202012Validator(schema).is_valid(document | {"metadata": 3})


def plain_pets(body):
    answer = (
        pets.truth(body)
        if any(m["role"] == "assistant" for m in body["messages"])
        else {"label": "dog"}
    )
    wanted = (
        body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties")
    )
    if wanted is None:
        return answer if "response_format" in body else answer["label"]
    values = {"value": len(answer["label"]) + (answer["label"] == "dog") * 2, "reasoning": "Hm."}
    return {name: values.get(name, answer["label"]) for name in wanted}


@pytest.mark.parametrize(
    ("name", "text", "output", "optimizer"),
    [
        ("pets.yaml", YAML, "label", "predict"),
        ("pets.yaml", YAML.partition("output_schema")[0], "text", "predict"),
        (
            "pets.yaml",
            YAML.partition("output_schema")[0].replace("Name the animal.", "Say dog, cat or bird."),
            "text",
            "predict",
        ),
        ("pets.prompt.toml", toml("prompt_ninja.JsonObjectOutput"), "root", "bootstrap"),
        ("pets.prompt.toml", toml("pet_models.Animal"), "label", "chain-of-thought"),
        ("pets.prompt.toml", toml("BigInt"), "value", "predict"),
    ],
    ids=["schema", "text", "labels", "free", "class", "integer"],
)
def test_optimize_writes_back_in_the_same_format_with_comments(
    project, name, text, output, optimizer
):
    formats.with_classes(project)
    path = project.write(f"prompts/{name}", text)
    numbers = {"cat": 3, "bird": 4, "dog": 5}
    cases = [
        case
        | {
            "reference_output": {
                output: {"value": numbers[label], "root": {"label": label}}.get(output, label)
            }
        }
        for case in pets.cases(24)
        for label in case["reference_output"].values()
    ]
    project.write("prompts/pets.dataset.jsonl", "\n".join(map(json.dumps, cases)))
    project.serve(plain_pets)

    report = project.report(
        "optimize", "--apply-unproven", "--optimizer", optimizer, "--num-candidates", 2
    )

    assert report["applied"], report["notes"]
    assert Path(report["optimized_prompt_file"]).read_text() == path.read_text()
    assert path.read_text().startswith(text.rstrip())
    assert project.report("evaluate", report["optimized_prompt_file"], "--sealed")["accuracy"] == 1
    value = load_prompt(path).run({"text": "It purrs"})
    value = value.root["label"] if output == "root" else getattr(value, "label", value)
    assert value == (3 if output == "value" else "cat")
