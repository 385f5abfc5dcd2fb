"""Everything that a command reads before it spends anything."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from prompt_better.cases import Case, load_cases, results_folder
from prompt_better.cases.duplicates import describe_duplicates
from prompt_better.errors import InputError
from prompt_better.files import digest, first_repeat
from prompt_better.progress import Progress
from prompt_better.render import with_sampling
from prompt_better.settings import OptimizationConfig, cache_dir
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
    other_cases: Sequence[Case] = ()
    """Those of the dataset that are not asked."""

    @property
    def results(self) -> Path:
        return results_folder(self.spec)

    @property
    def optimized_file(self) -> Path:
        return optimized_file(self.spec.source_path or Path(PROMPT_JSON))

    def writing(self) -> FileLock:
        return writing(self.results)

    def set_aside(self, report: str) -> None:
        set_aside(self.results, report, PAGE, SUMMARY)

    def run_name(self, command: str) -> list[str]:
        return [command, str((self.spec.source_path or Path(self.spec.name)).resolve())]


def writing(results: Path) -> FileLock:
    """Held while results are written, so that two runs at once leave one run's whole set."""
    return FileLock(cache_dir() / f"results-{digest(str(results.resolve()))[:16]}.lock")


def set_aside(results: Path, *reports: str) -> None:
    """If this run fails, no script can mistake the last one's report for its own."""
    with writing(results):
        for path in (results / name for name in reports):
            with suppress(FileNotFoundError):
                path.replace(path.with_suffix(f".previous{path.suffix}"))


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
        tasks.append(Task(spec, specs, cases, notes + describe_duplicates(cases)))
    return tasks
