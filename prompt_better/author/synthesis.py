"""Adding cases that the teacher writes to a prompt's dataset."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel

from prompt_better.author.case_writer import CaseWriter
from prompt_better.cases import Case
from prompt_better.cases.adding import add_cases, cases_of, file_for_new_cases
from prompt_better.cases.case import Test
from prompt_better.errors import InputError
from prompt_better.formats import select_prompt
from prompt_better.models import ModelSession
from prompt_better.progress import SILENT, Progress
from prompt_better.runtime.providers import with_models
from prompt_better.runtime.teacher import Teacher
from prompt_better.scoring.suite import tests_of
from prompt_better.settings import Settings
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
    config: Settings, count: int = DEFAULT_COUNT, progress: Progress = SILENT
) -> Synthesis:
    """Add up to `count` cases to those of the prompt that `config` names."""
    if not 1 <= count <= MOST_CASES:
        raise InputError(f"Ask for 1 to {MOST_CASES:,} cases.")
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    config = with_models(config, spec)
    file, known = file_for_new_cases(spec, config), cases_of(spec, specs, config, progress)
    # A case that repeats a test could become a demo, and so pass that test for the prompt.
    tests = [Test.of(test) for test in tests_of(spec)]
    check_writable(file)
    with ModelSession(config, ["synthesize", spec.fingerprint, file], progress) as models:
        writer = CaseWriter(Teacher(models), spec, [*known, *tests])
        if not (cases := writer.write_cases(count, progress)):
            raise writer.too_few()
        cases = add_cases(file, cases)
    dropped = dict(writer.dropped.most_common())
    return Synthesis(file=file, cases=cases, dropped=dropped, uncovered=writer.uncovered)
