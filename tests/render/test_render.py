import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompt_better.cases import input_key
from prompt_better.render import Renderer
from prompt_better.render.request import tokens_of
from prompt_better.spec import Message, PromptSpec
from tests.support import parity, pets
from tests.support.scripted import demo_answers


def spec_with(prompt, *inputs, **keys):
    context = [{"name": i, "desc": ""} if isinstance(i, str) else {"desc": "", **i} for i in inputs]
    instructions = {"prompt": prompt, "context": context}
    return PromptSpec.model_validate(pets.SPEC | {"instructions": instructions} | keys)


def contents(spec, inputs):
    return [message["content"] for message in Renderer(spec).render(inputs).messages]


def test_the_default_request(project):
    config = {"temperature": 0.5, "top_p": 0.9, "top_k": 5, "stop_sequences": ["###"]}
    project.prompt(
        config=config,
        demos={"fixed": [{"inputs": {"text": "Größe 猫"}, "output": {"label": "cat"}}]},
    )

    body = project.render({"text": "Woof"})

    guide = "Reply with a JSON object with these fields:\n- label (text): The animal. One of: dog, cat, bird."
    assert body.pop("messages") == [
        {"role": "system", "content": f"Name the animal.\n\n{guide}"},
        {"role": "user", "content": "Text: Größe 猫"},
        {"role": "assistant", "content": '{"label": "cat"}'},
        {"role": "user", "content": "Text: Woof"},
    ]
    assert body.pop("response_format")["json_schema"] == project.run("preview-schema").json
    assert body == {
        "temperature": 0.5,
        "top_p": 0.9,
        "top_k": 5,
        "max_tokens": 500,
        "stop": ["###"],
    }


BARE = {"instructions": "user", "describe_fields": False}


@given(st.text() | st.sampled_from(["a {# b {{other}} \\1", "{{a}}{{b}}", " \r\n"]), st.text())
def test_values_arrive_byte_for_byte(first, second):
    spec = spec_with("Go.\n\n<{{a}}|{{ b }}>", "a", "b", layout=BARE)
    assert contents(spec, {"a": first, "b": second}) == [f"Go.\n\n<{first}|{second}>"]


@given(st.text(alphabet="ab{} \n:"))
def test_no_fixed_text_changes_the_variables(text):
    spec = spec_with("Go.\n\nFrom {{a}} to {{b}}", "a", "b").with_fixed_text(text)
    assert spec.template.placeholders == ("a", "b")
    assert spec.instructions.prompt.endswith("From {{a}} to {{b}}")


def test_unmentioned_inputs_follow_under_their_labels():
    names = ["text", "userID", "HTMLBody", "line2", "app_version", "größe", "absent"]
    spec = spec_with("Triage: {{text}}", *names, layout=BARE)
    assert contents(spec, dict.fromkeys(names[:-1], "v") | {"zzz": "dropped"}) == [
        "Triage: v\n\nHtml Body:\nv\n\nApp Version:\nv\n\nGröße:\nv\n\nLine 2:\nv\n\nUser Id:\nv"
    ]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Rules.\nMore.\nText: {{a}}\nBe brief.", ["Rules.\nMore.", "Text: x\nBe brief."]),
        ("Rules.\n\nText:\n\n{{a}}", ["Rules.", "Text:\n\nx"]),
        ("Translate {{a}}.", ["Translate x."]),
        ("Rules.", ["Rules.", "A:\nx"]),
    ],
)
def test_fixed_text_becomes_the_system_message(prompt, expected):
    spec = spec_with(prompt, "a", layout={"describe_fields": False})
    assert contents(spec, {"a": "x"}) == expected


def test_typed_inputs_and_defaults():
    spec = spec_with(
        "{{n}} {{ok}} {{tags}} {{day}} {{lang}}|{{note}}",
        {"name": "n", "type": "number"},
        {"name": "ok", "type": "boolean"},
        {"name": "tags", "type": "array"},
        {"name": "day", "type": "date"},
        {"name": "lang", "default": "en"},
        {"name": "note", "optional": True},
    )
    inputs = {"n": "3.0", "ok": "yes", "tags": ["é"], "day": "2026-07-24"}
    assert contents(spec, inputs)[-1] == '3 true ["é"] 2026-07-24 en|'


def test_every_field_kind_gives_a_strict_schema(project):
    member = {"name": "at", "desc": "When.", "type": "datetime", "optional": True}
    project.prompt(
        name="Grüße 1",
        outputs=[
            {"name": "why", "desc": "w", "type": "Text"},
            {"name": "n", "desc": "n", "type": "double", "minimum": 0, "maximum": 1.5},
            {
                "name": "tags",
                "desc": "t",
                "type": "array",
                "enum": ["a"],
                "min_count": 1,
                "max_count": 3,
            },
            {"name": "events", "desc": "e", "type": "array", "fields": [member]},
        ],
    )
    wrapper = project.run("preview-schema").json
    schema = wrapper["schema"]

    jsonschema.Draft202012Validator.check_schema(schema)
    assert (wrapper["name"], wrapper["strict"]) == ("Gr__e_1", True)
    assert list(schema["properties"]) == schema["required"] == ["why", "n", "tags", "events"]
    assert schema["properties"]["n"] == {
        "type": "number",
        "minimum": 0,
        "maximum": 1.5,
        "description": "n",
    }
    assert schema["properties"]["tags"]["items"] == {"type": "string", "enum": ["a"]}
    assert schema["properties"]["tags"]["maxItems"] == 3
    moment = {"type": "string", "format": "date-time"}
    assert schema["properties"]["events"]["items"] == {
        "type": "object",
        "properties": {"at": {"anyOf": [moment, {"type": "null"}], "description": "When."}},
        "required": ["at"],
        "additionalProperties": False,
    }


def with_pool(rows, **keys):
    pool = [{"inputs": {"a": text}, "output": {"label": label}} for text, label in rows]
    return spec_with("{{a}}", "a", demos={"pool": pool, **keys})


@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("my TRANSFERS were cancelled", "cancel a transfer"),
        ("明天的天气怎么样", "今天天气很好"),
        ("cafe\u0301", "un café noir"),
        ("อากาศพรุ่งนี้", "วันนี้อากาศดี"),
        ("?", "cancel a transfer"),
    ],
)
def test_the_nearest_demo_comes_last_in_any_script(text, nearest):
    texts = ["cancel a transfer", "我想订一张机票", "今天天气很好", "un café noir", "วันนี้อากาศดี"]
    spec = with_pool([(known, "dog") for known in texts], nearest=2)
    assert contents(spec, {"a": text})[-3] == nearest


def test_a_vote_prefers_the_label_that_the_neighbours_agree_on():
    rows = [("red ball game", "cat"), ("red hat", "dog"), ("ball pit", "dog"), ("game over", "dog")]
    rows += [("on the porch", "dog"), ("at night", "dog"), ("far away", "bird")]
    question = {"a": "red ball game on the porch at night"}

    def labels(vote):
        request = Renderer(with_pool(rows, nearest=3, vote=vote)).render(question)
        return {answer["label"] for answer in demo_answers(request.body("m"))}

    assert (labels(0), labels(100)) == ({"cat", "dog"}, {"dog"})


@given(st.lists(st.text(max_size=12), min_size=1, max_size=8), st.sampled_from([0, 3]), st.data())
def test_an_input_is_never_its_own_demo(texts, vote, data):
    text = data.draw(st.sampled_from(texts))
    rows = [(known, "cat" if known == text else "dog") for known in texts]
    spec = with_pool(rows, nearest=8, vote=vote)
    spec = spec.replace(demos=spec.demos.replace(fixed=spec.demos.pool))
    assert json.dumps({"label": "cat"}) not in contents(spec, {"a": f" {text}\n"})


def test_demos_give_way_to_the_input_from_the_front():
    number = parity.number_of("Window")
    spec, shown = parity.specs()[number], set()
    bare = Renderer(spec.replace(demos=None))
    for exchange in (each for each in parity.json_exchanges() if each.prompt == number):
        history = [Message(**turn) for turn in exchange.history]
        system, *rest = bare.render(exchange.inputs, history).messages
        demos = Renderer(spec).demos_for(input_key(exchange.inputs, history))
        while demos and tokens_of([system, *rest, *(m for d in demos for m in d.messages)]) > 400:
            demos.pop(0)
        assert exchange.body["messages"] == [system, *(m for d in demos for m in d.messages), *rest]
        shown.add(len(demos))
    assert min(shown) == 0
    assert len(shown) > 4


def test_the_window_outlasts_pruning_and_is_absent_unless_given():
    demos = parity.specs()[parity.number_of("Window")].demos
    assert demos.mapped(lambda demo: None if demo in demos.fixed else demo).window == 400
    assert demos.mapped(lambda _: None).window is None
    assert "window" not in demos.replace(window=None).model_dump()
