"""`validate`: all that can be known to be wrong without a model."""

from __future__ import annotations

from pathlib import Path

from prompt_better.errors import InputError, placed
from prompt_better.evaluate.suite import tests_of
from prompt_better.render import Renderer
from prompt_better.review.lint import undeclared
from prompt_better.spec import PromptSpec
from prompt_better.spec.discovery import load_each


def check_prompts(target: Path, prompts_dir: Path | None = None) -> dict[Path, str | None]:
    """Each prompt file, with its problem if it has one."""
    problems: dict[Path, str | None] = {}
    for path, loaded in load_each(target, prompts_dir).items():
        try:
            if isinstance(loaded, InputError):
                raise loaded
            _check(loaded)
            problems[path] = None
        except InputError as error:
            problems[path] = str(error)
    return problems


def _check(spec: PromptSpec) -> None:
    tests = tests_of(spec)
    if not (tests or spec.dialogue):
        return
    with placed(spec.source_path):
        if spec.dialogue and (names := undeclared(spec)):
            raise InputError(f'"{names[0]}" is used but not declared. Add it to input_schema.')
        if (authored := spec.as_authored) and spec.format == "yaml":
            for schema in filter(
                None, (authored.dialogue.dialect.schema, authored.contract.schema)
            ):
                schema.check()
        renderer = Renderer(spec)
        for test in tests:
            if not test.skip:
                with placed(f'the test "{test.name}"'):
                    renderer.render(test.inputs)
