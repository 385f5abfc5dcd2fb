"""Everything that a command reads before it spends anything."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from prompt_better.cases import Case, load_cases, results_folder
from prompt_better.cases.consent import Consent
from prompt_better.cases.dataset import prepare_results, set_aside
from prompt_better.cases.duplicates import describe_duplicates
from prompt_better.errors import InputError
from prompt_better.files import first_repeat
from prompt_better.progress import Progress
from prompt_better.render import with_sampling
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec, select_prompts
from prompt_better.spec.paths import PROMPT_JSON, optimized_file

PAGE, SUMMARY = "report.html", "report.md"


@dataclass(frozen=True)
class Task:
    spec: PromptSpec
    """With the sampling settings that will be sent."""
    specs: Mapping[str, PromptSpec]
    cases: list[Case]
    notes: list[str]
    consent: Consent
    other_cases: Sequence[Case] = ()
    """Those of the dataset that are not asked."""

    @cached_property
    def duplicates(self) -> list[str]:
        """Notes that name cases, and so stay out of a summary for a pull request."""
        return describe_duplicates([*self.cases, *self.other_cases])

    @property
    def results(self) -> Path:
        return results_folder(self.spec)

    @property
    def optimized_file(self) -> Path:
        return optimized_file(self.spec.source_path or Path(PROMPT_JSON))

    def begin(self, report: str) -> None:
        """Make the results folder ready for a new report, before any call is paid for."""
        prepare_results(self.results)
        set_aside(self.results, report, PAGE, SUMMARY)

    def run_name(self, command: str) -> list[str]:
        return [command, str((self.spec.source_path or Path(self.spec.name)).resolve())]


def load_tasks(config: OptimizationConfig, progress: Progress) -> list[Task]:
    chosen, specs = select_prompts(config.prompts_dir, config.prompt_name)
    if repeat := first_repeat(spec.name for spec in chosen):
        raise InputError(f'Several prompts are named "{repeat}". Choose one with --prompt.')
    tasks = []
    for written in chosen:
        spec, notes = with_sampling(written, config)
        cases = load_cases(
            spec, specs, config.dataset_file, config.prompts_dir, progress, config.columns
        )
        tasks.append(Task(spec, specs, cases, notes, Consent(spec, cases, config)))
    return tasks
