"""Generated Swift follows TOML and Jinja templates as the Python renderer does."""

import pytest

from prompt_better.render import Renderer
from prompt_better.spec import Message
from tests.formats import YAML, toml, with_classes
from tests.swift import driver, needs_swift


@needs_swift
def test_the_request_and_the_answer_equal_pythons():
    expected, commands = [], []
    first = len(driver.specs()) - len(driver.authored())
    for index, (_, cases, output) in enumerate(driver.authored(), first):
        spec = driver.specs()[index]
        script = {"snapshots": [f" {spec.reply_text(output)}\n"]}
        for number, inputs in enumerate(cases):
            history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]
            history = history[: 2 * (number % 5 == 4)]
            request = Renderer(spec).render(inputs, [Message(**turn) for turn in history])
            expected.append((request, output))
            commands.append(
                {"prompt": index, "inputs": inputs, "history": history, "script": script}
            )

    outcomes = driver.run(*commands)

    assert len(outcomes) == len(expected) >= 200
    for (request, output), outcome, command in zip(expected, outcomes, commands, strict=True):
        assert outcome["error"] is None, command
        assert outcome["result"]["messages"] == request.messages
        assert (outcome["result"]["schema"], outcome["result"]["answer"]) == (
            request.schema,
            output,
        )


@needs_swift
def test_an_input_that_the_template_needs_is_named():
    loose = len(driver.specs()) - len(driver.authored()) + 2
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
