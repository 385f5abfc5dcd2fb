"""Everything that a command reads before it spends anything."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from prompt_better.cases import Case, load_cases, results_folder
from prompt_better.errors import InputError
from prompt_better.files import first_repeat
from prompt_better.progress import Progress
from prompt_better.render import with_sampling
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec, select_prompts
from prompt_better.spec.paths import PROMPT_JSON, optimized_file


@dataclass(frozen=True)
class Task:
    spec: PromptSpec
    """With the sampling settings that will be sent."""
    specs: Mapping[str, PromptSpec]
    cases: list[Case]
    notes: list[str]

    @property
    def results(self) -> Path:
        return results_folder(self.spec)

    @property
    def optimized_file(self) -> Path:
        return optimized_file(self.spec.source_path or Path(PROMPT_JSON))

    def run_name(self, command: str) -> list[str]:
        return [command, str((self.spec.source_path or Path(self.spec.name)).resolve())]


def load_tasks(config: OptimizationConfig, progress: Progress) -> list[Task]:
    chosen, specs = select_prompts(config.prompts_dir, config.prompt_name)
    if repeat := first_repeat(spec.name for spec in chosen):
        raise InputError(f'Several prompts are named "{repeat}". Choose one with --prompt.')
    tasks = []
    for written in chosen:
        spec, notes = with_sampling(written, config)
        cases = load_cases(spec, specs, config.dataset_file, config.prompts_dir, progress)
        tasks.append(Task(spec, specs, cases, notes))
    return tasks
