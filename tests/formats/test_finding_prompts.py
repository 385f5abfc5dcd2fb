"""Names, ids and versions in a folder of prompts."""

import subprocess
import sys
from pathlib import Path

import pytest

from prompt_better import (
    InputError,
    PromptNotFoundError,
    PromptRegistry,
    load_prompt,
)
from tests.support.formats import toml

ROOT = Path(__file__).parents[2]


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


def test_a_prompt_is_found_by_the_last_part_of_its_id(project):
    for folder in ("reviews", "tickets"):
        project.write(
            f"prompts/{folder}/{folder}_mood.yaml",
            f"name: N{folder}\ndescription: d\ntemplate: {folder}",
        )
    project.write("prompts/reviews/twin.yaml", "name: A\ndescription: d\ntemplate: a")
    project.write("prompts/tickets/twin.yaml", "name: B\ndescription: d\ntemplate: b")

    assert project.run("render", "--prompt", "tickets_mood", "--text").out == "tickets\n"
    ambiguous = project.run("render", "--prompt", "twin")
    assert ambiguous.code == 1
    assert "reviews.twin" in ambiguous.err
