"""A prompt's tests: those inside it, and those of the `*.evals.yaml` beside it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool

from prompt_better.errors import InputError, placed
from prompt_better.files import did_you_mean, read_text, reworded
from prompt_better.spec import PromptSpec
from prompt_better.spec.base import ClosedPart
from prompt_better.spec.checks import Check, PromptTest
from prompt_better.spec.paths import SUFFIXES, suites_of


def _as_text(name: Any) -> Any:
    return name if isinstance(name, dict | list | None) else str(name)


class _SuiteCase(ClosedPart):
    name: Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
    description: str = ""
    inputs: dict[str, Any] | None = None
    assertions: list[dict[str, Any]] | None = Field(None, alias="assert")
    """Each maps one or more kinds of assertion to what they expect."""
    skip: StrictBool = False


class SuiteFile(ClosedPart):
    """`*.evals.yaml`. A bare list of cases is read too."""

    prompt: str | None = None
    description: str = ""
    cases: list[_SuiteCase] = Field(min_length=1)


def tests_of(spec: PromptSpec) -> list[PromptTest]:
    tests = list(spec.tests)
    for path in suites_of(spec.source_path) if spec.source_path else ():
        tests += read_suite(path)
    return distinct(tests)


def distinct(tests: Iterable[PromptTest]) -> list[PromptTest]:
    """Reports and pytest tell tests apart by name."""
    named: dict[str, PromptTest] = {}
    for test in tests:
        names = (f"{test.name} ({number})" if number > 1 else test.name for number in count(1))
        name = next(name for name in names if name not in named)
        named[name] = replace(test, name=name)
    return list(named.values())


def prompt_of(suite: Path) -> Path:
    stem = suite.name.rpartition(".evals.")[0]
    for suffix in SUFFIXES:
        if (path := suite.with_name(stem + suffix)).is_file():
            return path
    raise InputError(f"{suite}: there is no prompt named {stem} beside it. Rename one of them.")


def read_suite(path: Path) -> list[PromptTest]:
    from prompt_better.spec.formats.yaml_text import parse_yaml

    text = read_text(path)
    with placed(path), reworded():
        document = parse_yaml(text)
        suite = SuiteFile.model_validate(
            document if isinstance(document, dict) else {"cases": document or []}
        )
        return [_test(case) for case in suite.cases]


def _test(case: _SuiteCase) -> PromptTest:
    from prompt_better.evaluate.assertions import ASSERTIONS, read_expected

    checks = []
    with placed(f'the case "{case.name}"'):
        for kind, written in (pair for group in case.assertions or () for pair in group.items()):
            if kind not in ASSERTIONS:
                advice = did_you_mean(kind, ASSERTIONS) or f" Use: {', '.join(ASSERTIONS)}."
                raise InputError(f'"{kind}" is not a kind of assertion.{advice}')
            with placed(kind), reworded():
                checks.append(Check(kind, read_expected(kind, written)))
        if not (checks or case.skip):
            raise InputError('it has no assertion, so it cannot fail. Add a list under "assert".')
    return PromptTest(case.name, case.inputs or {}, checks, case.skip)
