"""Reading, rendering, saving and converting `*.prompt.toml` and `*.yaml`."""

import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import Environment, StrictUndefined

from prompt_better import (
    InputError,
    PromptNotFoundError,
    PromptRegistry,
    load_prompt,
    loads_prompt,
    save_prompt,
)
from prompt_better.render import Renderer
from prompt_better.spec import Demo, Demos, Layout, PromptConfig
from prompt_better.spec.formats import dumps_spec, loads_spec
from tests import formats, pets
from tests.formats import YAML, toml

ROOT = Path(__file__).parents[1]


def jinja(template, root=None, **keys):
    return loads_prompt(
        json.dumps({"name": "n", "description": "d", "template": template} | keys), root=root
    )


@pytest.mark.parametrize(
    ("kind", "value", "template", "text"),
    [
        (
            "str",
            "a {# b {{x}} \\1",
            "{{ x }} {% if %} {{x.y}}",
            "a {# b {{x}} \\1 {% if %} {{x.y}}",
        ),
        ("bool", True, "{{x}} {{x|json}}", "True true"),
        ("number", 3, "{{x}}", "3"),
        ("date", "2026-07-24", "{{x}} {{x | repr}}", "2026-07-24 datetime.date(2026, 7, 24)"),
        (
            "datetime",
            datetime(2026, 1, 2, 3, tzinfo=UTC),
            "{{x}} {{x|json}}",
            '2026-01-02 03:00:00+00:00 "2026-01-02T03:00:00+00:00"',
        ),
        ("dict", {"é": [1.0, date(2026, 1, 2)]}, "{{x}}", '{"é": [1.0, "2026-01-02"]}'),
        ("json", None, "{{x}}", "null"),
        ("list[list[int]]", [[1, 2], [3]], "{{x}}", "[1, 2], [3]"),
        ("list[str]", ["a", "b"], "{{x|csv}} {{x|str}}", "a, b ['a', 'b']"),
        ("dynamic", (1, 2), "{{x}}", "(1, 2)"),
        (
            "pet_models.Animal",
            {"label": "cat"},
            "{{x}} {{x|json}}",
            'Animal(label=\'cat\') {"label": "cat"}',
        ),
    ],
)
def test_toml_writes_each_type(project, kind, value, template, text):
    formats.with_classes(project)
    prompt = loads_prompt(toml(user=template, variables=[("x", kind)]), "toml")
    assert prompt.prepare({"x": value}).user == text


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"n": "3"}, "should be an integer"),
        ({"n": True}, "should be an integer"),
        ({}, '"n" is missing'),
        ({"n": 1, "dya": 2}, 'Did you mean "day"'),
        ({"n": 1, "day": datetime(2026, 1, 1)}, "should be a date"),
    ],
)
def test_toml_inputs_are_strict(values, words):
    day = ("day", "date", "required = true", "default = 2026-07-24")
    prompt = loads_prompt(toml(user="{{n}} {{day}}", variables=[("n", "int"), day]), "toml")
    assert prompt.render({"n": 1}).endswith("1 2026-07-24")
    with pytest.raises(InputError, match=words):
        prompt.render(values)


BROKEN = {
    "not valid TOML": toml(more="x = ="),
    'Did you mean "tests"': toml(more="[[test]]"),
    "spec_version": toml().replace("1.2", "1.1"),
    'line 2: "txt" is not declared': toml(user="{{text}}\n{{txt}}"),
    "required but not used": toml(user="Hi"),
    '"upper" is not a filter': toml(user="{{text | upper}}"),
    "csv takes a list": toml(user="{{text | csv}}"),
    '"text": should be text': toml(variables=[("text", "str", "required = true", "default = 3")]),
    'Did you mean "string"': toml(variables=[("text", "strng")]),
    "two variables": toml(variables=[("text", "str")] * 2),
    "cannot be imported": toml("nowhere.Thing"),
    "used_by": toml().replace("output =", 'used_by = ["../x.py"]\noutput ='),
    'tests[0]: the input "text"': toml(more='[[tests]]\nvariable.text = 1\nexpected_output = "x"'),
    "expected_output: label": toml(
        "pet_models.Animal", more='[[tests]]\nvariable.text = ""\nexpected_output = {label = "ox"}'
    ),
    'Did you mean "temperature"': toml(more="[prompt_better.config]\ntemprature = 0"),
    "Put it in quotes": YAML.replace('"1.0.0"', "1.0"),
    '"version" appears twice': YAML + "version: '2'",
    "not valid YAML at line": YAML + "a: b: c",
    "starts with {{ in quotes": YAML.replace('"Text: {{ text }}"', "{{ text }}"),
    "messages[0].role": YAML.replace("system:", "tool:"),
    'Correct "mesages"': YAML.replace("messages:", "mesages:"),
    'Did you mean "str"': YAML.replace("text: str", "text: strr"),
    "user message, line 1: No filter named 'shout'": YAML.replace("text }}", "text | shout }}"),
    '"gone.j2" is not found': YAML.replace("{{ text }}", "{% include 'gone.j2' %}"),
    "not text. Put it in quotes": YAML.replace("dog, cat", "yes, no"),
    '"$ref"': YAML.replace("label: {type", "label: {$ref: 'http://127.0.0.1:9/x', type"),
    "JSON Schema is wrong": YAML.replace("label: {type", "label: {maxLength: many, type"),
    "expand without bound": YAML
    + "a0: &a0 [x, x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
    "nesting depth": YAML + "a: " + "[" * 50_000,
}


@pytest.mark.parametrize("words", BROKEN)
def test_a_broken_file_is_named_with_its_place(project, words):
    formats.with_classes(project)
    name = "pets.prompt.toml" if "[metadata]" in BROKEN[words] else "pets.yaml"
    project.write(f"prompts/{name}", BROKEN[words])

    outcome = project.run("validate")

    assert outcome.code == 1
    assert outcome.out.startswith(f"INVALID {Path('prompts', name)}: ")
    assert words in outcome.out


def test_yaml_message_forms_and_the_published_fingerprint():
    forms = [
        {"system": "S\n"},
        "{{ a }}",
        {"role": "assistant", "content": "A"},
        "{% if a > 1 %}x{% endif %}",
        {"template": "U"},
    ]
    messages = jinja("unused", messages=forms).render_messages({"a": 1})
    assert [tuple(m.values()) for m in messages] == [
        ("system", "S"),
        ("user", "1"),
        ("assistant", "A"),
        ("user", "U"),
    ]
    vector = jinja("Hello {{ name }}", input_schema={"name": "str"})
    assert vector.fingerprint == "7937a32f3ac93eb74a9e94d6443609f84455d0720641d9a44f180ef7492c9e30"


def test_yaml_inputs_are_coerced_and_their_constraints_enforced():
    typed = jinja(
        "{{ n + 1 }} {{ f }} {{ b }} {{ o }}",
        input_schema={"n": "int", "f": "float", "b": "bool", "o": "str | None"},
    )
    assert typed.render({"n": "2", "f": 1, "b": "yes", "other": 0}) == "3 1.0 True None"
    item = {
        "type": "object",
        "properties": {"qty": {"type": "integer", "minimum": 1}},
        "required": ["qty"],
    }
    schema = {
        "properties": {
            "items": {"type": "array", "items": {"$ref": "#/$defs/item"}, "maxItems": 2},
            "tone": {"enum": ["warm", "dry"], "default": "warm"},
            "code": {"type": "string", "pattern": "^[A-Z]+$"},
        },
        "required": ["items"],
        "$defs": {"item": item},
    }
    prompt = jinja("{{ items }} {{ tone }} {{ code }}", input_schema=schema)
    assert prompt.render({"items": [{"qty": "2"}]}) == "[{'qty': 2}] warm None"
    for values, words in [
        ({"items": [{"qty": 0}]}, r'"items\[0\].qty": 0 is less than the minimum'),
        ({"items": [{"qty": 1}] * 3}, "too long"),
        ({"items": [], "tone": "rude"}, "one of"),
        ({"items": [], "code": "x"}, "does not match"),
        ({"item": []}, 'missing. Did you mean "item"'),
    ]:
        with pytest.raises(InputError, match=words):
            prompt.render(values)


@given(
    st.lists(
        st.sampled_from(
            [
                "{{ a }}",
                "{{a}}",
                "{",
                "}",
                "}}",
                " ",
                "\n",
                "\r\n",
                "x",
                "%",
                "\u2028",
                "{{ none }}",
                "{# c #}",
            ]
        )
    )
)
def test_templates_that_skip_jinja_render_as_jinja_does(pieces):
    source, values = "." + "".join(pieces), {"a": "{{ b }}\n"}
    try:
        expected = (
            Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
            .from_string(source)
            .render(values)
        )
    except Exception:
        with pytest.raises(InputError):
            jinja(source).render(values)
    else:
        assert jinja(source).render(values) == expected


def test_the_sandbox_leaves_ordinary_jinja_alone(project):
    project.write("_base.j2", "<{% block body %}{% endblock %}>")
    project.write("_macros.j2", "{% macro shout(x) %}{{ x | upper }}!{% endmacro %}")
    source = """{% extends "_base.j2" %}{% block body %}{% from "_macros.j2" import shout %}
{% set seen = [] %}{% for k, v in d | dictsort if v %}{% set _ = seen.append(k ~ v) %}{{ loop.index }}/{{ loop.length }} {% endfor %}
{{ seen | map("title") | join(", ") }} {{ shout("%s-%02d" % ("a", 2 ** 3)) }} {{ "{:>4}".format(1 + 2) }} {{ "a\nb" | indent(2) }} {{ d | tojson }}{% endblock %}"""
    assert (
        jinja(source, project.root).render({"d": {"b": 2, "a": 1, "c": 0}})
        == '<1/2 2/2 A1, B2 A-08!    3 a\n  b {"a": 1, "b": 2, "c": 0}>'
    )


class Account:
    password = "hunter2"


GROWING = "{% set n = namespace(x='ab') %}{% for _ in range(99) %}STEP{% endfor %}{{ n.x }}"


@pytest.mark.parametrize(
    "template",
    [
        "{{ ''.__class__.__mro__ }}",
        "{{ cycler.__init__.__globals__ }}",
        "{{ account.password }}",
        "{% include '../secret.txt' %}",
        "{% include path %}",
        "{% include 'link.txt' %}",
        "{% include 'loop.j2' %}",
        "{% include 'loop' ~ '.j2' %}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{{ 'a' * 10**10 }}",
        "{{ 9 ** (9 ** 99) }}",
        "{{ 'a' | center(10**10) }}",
        "{{ 'a'.ljust(10**10) }}",
        "{{ '%9999999999s' % 'a' }}",
        "{{ '{:9999999999}'.format(1) }}",
        "{{ ('a' * 10**6) | replace('a', 'b' * 10**6) }}",
        "{{ ('a' * 10**6).join('b' * 10**6) }}",
        "{% set l = ['a' * 9999] %}{% for _ in range(99) %}{{ l.extend(l) }}{% endfor %}",
        GROWING.replace("STEP", "{% set n.x = n.x ~ n.x %}"),
        GROWING.replace("STEP", "{% set n.x = [n.x, n.x] %}"),
        GROWING.replace("STEP", "{% set n.x %}{{ n.x }}{{ n.x }}{% endset %}"),
    ],
)
def test_a_template_reaches_nothing_outside_and_cannot_run_away(project, template):
    secret = project.write("secret.txt", "hunter2")
    root = project.write("prompts/loop.j2", "{% include 'loop.j2' %}").parent
    (root / "link.txt").symlink_to(secret)

    with pytest.raises(InputError, match=r"stopped|unsafe|outside|no attribute|loop") as caught:
        jinja(template, root).render({"account": Account(), "path": str(secret)})

    assert "hunter2" not in str(caught.value)


def test_the_registry_names_versions_and_reloads(project):
    def refund(path, version, text):
        project.write(
            f"prompts/{path}",
            f"name: refund\ndescription: d\nversion: '{version}'\ntemplate: \"{text}\"",
        )

    refund("support/refund.yaml", "1.9.0", "{% include '_parts/tone.j2' %}")
    refund("support/refund.yml", "0.1", "loses to .yaml")
    refund("support/refund_next.yaml", "1.10.0", "next")
    refund("billing/refund.yaml", "9.0.0", "billing")
    project.write("prompts/_parts/tone.j2", "Be kind.")
    project.write("prompts/support/refund.evals.yaml", "name: x\ntemplate: y")
    project.write("prompts/my-pets.prompt.toml", toml().replace('"Pets"', '"pet-namer"'))
    project.prompt()
    registry = PromptRegistry("prompts")

    assert registry.names() == [
        "Pets",
        "billing.refund",
        "my-pets",
        "support.refund",
        "support.refund_next",
    ]
    assert registry["support.refund@latest"].render() == "next"
    assert registry["support.refund@1.9.0"] is registry["support.refund"]
    assert registry.pet_namer is registry["my-pets"]
    assert "nothing" not in registry
    with pytest.raises(PromptNotFoundError, match=r"It has: 1\.9\.0, 1\.10\.0"):
        registry["support.refund@2"]
    with pytest.raises(InputError, match="Use an id"):
        registry["refund@latest"]
    before = registry["support.refund"]
    project.write("prompts/_parts/tone.j2", "Be brief and kind.")
    assert (before.render(), registry["support.refund"].render()) == (
        "Be kind.",
        "Be brief and kind.",
    )
    assert registry["support.refund"].fingerprint != before.fingerprint
    assert (
        load_prompt("prompts/support/refund").fingerprint == registry["support.refund"].fingerprint
    )
    refund("support/new.yaml", "2.0.0", "new")
    assert registry["support.refund@latest"].render() == "new"
    assert project.run("render", "--prompt", "billing.refund", "--text").out == "billing\n"


def test_other_files_in_the_folder_break_nothing_and_cost_nothing(project):
    project.prompt()
    project.write("prompts/ci.yaml", "name: CI\ndescription: x\non: [push")
    project.write("prompts/strings.yml", "messages: {hello: Hi}")
    project.write("prompts/settings.toml", "= broken")
    run = [sys.executable, "-X", "importtime", "-m", "prompt_better.cli", "lint"]
    log = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert imported.isdisjoint({"jinja2", "yaml", "rtoml", "jsonschema", "dspy", "openai", "numpy"})

    project.write("prompts/half-written.yaml", "name: x\ntemplate: '{% if'")
    assert project.run("render", "--prompt", "Pets", "--set", "text=x").code == 0
    assert "half-written.yaml" in project.run("render", "--prompt", "x").err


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
        demos=Demos.of(demos, demos, 1),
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

    report = project.report("optimize", "--apply", "--optimizer", optimizer, "--num-candidates", 2)

    assert report["applied"]
    assert Path(report["optimized_prompt_file"]).read_text() == path.read_text()
    assert path.read_text().startswith(text.rstrip())
    assert project.report("evaluate", report["optimized_prompt_file"], "--sealed")["accuracy"] == 1
    value = load_prompt(path).run({"text": "It purrs"})
    value = value.root["label"] if output == "root" else getattr(value, "label", value)
    assert value == (3 if output == "value" else "cat")
