"""`synthesize`."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel

from prompt_better.author.casebook import add_cases, cases_of, file_for_new_cases
from prompt_better.author.invention import Inventor
from prompt_better.author.teacher import open_teachers, with_models
from prompt_better.cases import Case
from prompt_better.errors import InputError
from prompt_better.evaluate.suite import tests_of
from prompt_better.progress import SILENT, Progress
from prompt_better.settings import OptimizationConfig
from prompt_better.spec.discovery import select_prompt
from prompt_better.writing import check_writable

DEFAULT_COUNT, MOST_CASES = 60, 2000


class Synthesis(BaseModel):
    file: Path
    cases: list[Case]
    """The new ones, all model-labelled."""
    dropped: dict[str, int]
    """How many were written and not kept, by reason."""
    uncovered: list[str]
    """The labels that still have no case."""


def synthesize(
    config: OptimizationConfig, count: int = DEFAULT_COUNT, progress: Progress = SILENT
) -> Synthesis:
    """Add up to `count` cases to those of the prompt that `config` names."""
    if not 1 <= count <= MOST_CASES:
        raise InputError(f"Ask for 1 to {MOST_CASES:,} cases.")
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    config = with_models(config, spec)
    file, known = file_for_new_cases(spec, config), cases_of(spec, specs, config, progress)
    # A case that repeats a test could become a demo, and so pass that test for the prompt.
    tests = [Case(inputs=dict(test.inputs), reference_output={}) for test in tests_of(spec)]
    check_writable(file)
    with open_teachers(config, ["synthesize", spec.fingerprint, file], progress) as connect:
        inventor = Inventor(connect(None), config, spec, [*known, *tests])
        if not (cases := inventor.invent(count, progress)):
            raise inventor.too_few()
        cases = add_cases(file, cases)
    dropped = dict(inventor.dropped.most_common())
    return Synthesis(file=file, cases=cases, dropped=dropped, uncovered=inventor.uncovered)
