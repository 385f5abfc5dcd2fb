"""Generated Swift follows TOML and Jinja templates as the Python renderer does."""

import pytest

from tests.support import parity
from tests.support.formats import YAML, toml, with_classes
from tests.support.swift import driver, needs_swift


@needs_swift
def test_the_request_and_the_answer_equal_pythons():
    exchanges = parity.authored_exchanges()

    outcomes = driver.run(*(e.command | {"script": {"snapshots": [e.reply]}} for e in exchanges))

    assert len(exchanges) >= 200
    for exchange, outcome in zip(exchanges, outcomes, strict=True):
        assert outcome["error"] is None, exchange.command
        sent, body = outcome["result"], exchange.body
        assert sent["messages"] == body["messages"]
        assert sent["schema"] == body.get("response_format", {}).get("json_schema")
        assert sent["answer"] == exchange.answer


@needs_swift
def test_an_input_that_the_template_needs_is_named():
    loose = parity.number_of("Authored2")
    (outcome,) = driver.run({"prompt": loose, "inputs": {"anything": []}})
    assert "needs table" in outcome["error"]
    assert outcome["calls"] == []


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        (
            "p.yaml",
            YAML.replace("{{ text }}", "\\n{{ text | title }}"),
            "the user message: line 2, '{{ text | title }}'",
        ),
        ("p.yaml", YAML.replace("{{ text }}", "{% include '_a.j2' %}"), "in _a.j2: line 3"),
        ("p.yaml", YAML.replace("- user:", "- assistant:"), "End with a user message"),
        ("p.yaml", YAML.replace("{type: string", "{maxLength: 9, type: string"), "maxLength"),
        ("p.prompt.toml", toml(variables=[("text", "pet_models.Animal")]), "line 1, {{text}}"),
    ],
    ids=range(5),
)
def test_what_cannot_be_compiled_is_named_with_its_line(project, name, text, words):
    with_classes(project)
    project.write("_a.j2", "{{ text }}\n\n{% macro m() %}{% endmacro %}")
    project.write(name, text)

    outcome = project.run(
        "generate", "--source", name, "--target", "P.swift", "--language", "swift"
    )

    assert outcome.code == 1
    assert words in outcome.err
    assert not (project.root / "P.swift").exists()
