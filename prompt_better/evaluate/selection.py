"""Which tests a command is about."""

from __future__ import annotations

from pathlib import Path

from prompt_better.errors import InputError
from prompt_better.evaluate.suite import prompt_of, tests_of
from prompt_better.files import did_you_mean
from prompt_better.spec import PromptSpec, select_prompts
from prompt_better.spec.checks import PromptTest
from prompt_better.spec.discovery import ALL, load_each
from prompt_better.spec.paths import SUITE_ENDINGS


def select_tests(
    prompts_dir: Path, target: str | None, test_name: str | None = None
) -> list[tuple[PromptSpec, list[PromptTest]]]:
    """Of a prompt, a suite or a folder. All are read before any model is asked."""
    path = Path(target) if target and target != ALL else prompts_dir
    if path.name.endswith(SUITE_ENDINGS):
        path = prompt_of(path)
    if path == prompts_dir or path.exists():
        specs = _all_loaded(path, prompts_dir)
    else:
        specs = select_prompts(prompts_dir, target)[0]
    found = [(spec, tests) for spec in specs if (tests := tests_of(spec))]
    if not found:
        raise InputError(
            f"{path}: there are no tests. Add [[tests]], or a NAME.evals.yaml beside it."
        )
    if test_name is None:
        return found
    named = [(spec, [t for t in tests if t.name == test_name]) for spec, tests in found]
    if not any(tests for _, tests in named):
        hint = did_you_mean(test_name, (test.name for _, tests in found for test in tests))
        raise InputError(f'No test is named "{test_name}".{hint}')
    return [(spec, tests) for spec, tests in named if tests]


def _all_loaded(path: Path, prompts_dir: Path) -> list[PromptSpec]:
    specs = []
    for loaded in load_each(path, prompts_dir).values():
        if isinstance(loaded, InputError):
            raise loaded
        specs.append(loaded)
    known = {spec.source_path for spec in specs}
    for suite in (s for ending in SUITE_ENDINGS for s in path.rglob(f"*{ending}")):
        is_aside = any(part[0] in "_." for part in suite.relative_to(path).parts)
        if not is_aside and prompt_of(suite) not in known:  # Its tests would silently never run.
            raise InputError(f"{suite}: {prompt_of(suite)} is not a prompt. Run validate on it.")
    return specs
