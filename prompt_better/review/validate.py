"""`validate`: all that can be known to be wrong without a model."""

from __future__ import annotations

from pathlib import Path

from prompt_better.errors import InputError, placed
from prompt_better.spec import PromptSpec
from prompt_better.spec.discovery import load_each
from prompt_better.spec.paths import suites_of


def check_prompts(target: Path, prompts_dir: Path | None = None) -> dict[Path, str | None]:
    """Each prompt file, with its problem if it has one."""
    problems: dict[Path, str | None] = {}
    for path, loaded in load_each(target, prompts_dir).items():
        try:
            if isinstance(loaded, InputError):
                raise loaded
            check_spec(loaded, path)
            problems[path] = None
        except InputError as error:
            problems[path] = str(error)
    return problems


def check_spec(spec: PromptSpec, path: Path) -> None:
    if (authored := spec.as_authored) and spec.format == "yaml":
        with placed(path):
            if names := spec.undeclared:
                raise InputError(f'"{names[0]}" is used but not declared. Add it to input_schema.')
            schemas = authored.dialogue.dialect.schema, authored.contract.schema
            for schema in filter(None, schemas):
                schema.check()
    if suites_of(path):
        _check_suites(spec, path)


def _check_suites(spec: PromptSpec, path: Path) -> None:
    from prompt_better.evaluate.suite import tests_of
    from prompt_better.render import Renderer

    tests = [test for test in tests_of(spec) if not test.skip]
    with placed(path):
        renderer = Renderer(spec)
        for test in tests:
            with placed(f'the test "{test.name}"'):
                renderer.render(test.inputs)
