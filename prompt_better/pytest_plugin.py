"""Collects the tests of prompts. pytest loads this in every project, so it imports little."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from prompt_better.errors import PromptBetterError

if TYPE_CHECKING:
    from prompt_better.runs.testing import Tester
    from prompt_better.spec import PromptSpec
    from prompt_better.spec.parts import PromptTest

_TESTER: pytest.StashKey[Tester] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("prompt-better")
    group.addoption(
        "--prompt-live", action="store_true", help="Ask the model what is not recorded."
    )
    group.addoption("--prompt-record", action="store_true", help="Ask the model, and record.")
    group.addoption("--prompt-repeat", type=int, default=1, help="Run each prompt test N times.")
    parser.addini("prompt_tests", "Collect the tests of prompts.", type="bool", default=True)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "prompt: a test in a *.prompt.toml or *.evals.yaml")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    name = file_path.name
    holds_tests = name.endswith((".prompt.toml", ".evals.yaml", ".evals.yml"))
    if (
        holds_tests
        and not name.startswith(("_", "optimized-prompt"))
        and parent.config.getini("prompt_tests")
    ):
        return PromptFile.from_parent(parent, path=file_path)
    return None


class PromptFile(pytest.File):
    def collect(self) -> Iterator[PromptItem]:
        from prompt_better.formats import load_spec
        from prompt_better.scoring.suite import distinct, prompt_of, read_suite

        try:
            is_suite = self.path.suffix != ".toml"
            spec = load_spec(prompt_of(self.path) if is_suite else self.path)
            tests = distinct(read_suite(self.path) if is_suite else spec.tests)
        except PromptBetterError as error:
            raise self.CollectError(str(error)) from None
        for test in tests:
            yield PromptItem.from_parent(self, name=test.name, spec=spec, test=test)


class PromptItem(pytest.Item):
    def __init__(self, *, spec: PromptSpec, test: PromptTest, **keys: Any) -> None:
        super().__init__(**keys)
        self._spec, self._test = spec, test
        self.add_marker("prompt")

    def runtest(self) -> None:
        from prompt_better.figures import escape_controls
        from prompt_better.report.tests import explanation
        from prompt_better.runs.testing import Tester, cassette_of, open_for_tests, verdicts
        from prompt_better.runtime.providers import settings_for

        options, cassette = self.config.option, cassette_of(self._spec)
        mode: Any = (
            "record" if options.prompt_record else "auto" if options.prompt_live else "replay"
        )
        if self._test.skip:
            pytest.skip("marked skip")
        if mode == "replay" and not (cassette and cassette.is_file()):
            pytest.skip("nothing is recorded; use --prompt-record or --prompt-live")
        settings, stash = settings_for([self._spec], {}), self.config.stash
        if _TESTER not in stash:
            models = open_for_tests(settings, mode)
            self.config.add_cleanup(partial(models.__exit__, None, None, None))
            stash[_TESTER] = Tester(
                models, repeat=max(options.prompt_repeat, 1), mode=mode, is_partial=True
            )
        (verdict,) = verdicts(stash[_TESTER].run(self._spec, [self._test], settings))
        if not verdict.is_ok:
            pytest.fail(escape_controls(f"{verdict.status}: {explanation(verdict)}"), pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, PromptBetterError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self._spec.name}: {self.name}"
