"""A prompt with its cases: all that a command reads before it asks a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from prompt_better.cases import Case, Split, load_cases, results_folder, split_cases
from prompt_better.cases.consent import Consent
from prompt_better.cases.duplicates import describe_duplicates
from prompt_better.cases.readers import MAX_DATASET_BYTES
from prompt_better.errors import InputError
from prompt_better.files import first_repeat, json_document, parse_json, read_text, validated
from prompt_better.formats import select_prompts
from prompt_better.formats.paths import PROMPT_JSON, optimized_file
from prompt_better.progress import Progress
from prompt_better.render import Request, with_sampling
from prompt_better.review.diff import outline
from prompt_better.runs.baseline import MAX_POOL, baseline_scores, fair_sample, suspect_labels
from prompt_better.runs.comparison import conclude
from prompt_better.runs.record import Baseline, Run
from prompt_better.settings import Settings
from prompt_better.spec import PromptSpec

OPTIMIZE_REPORT, SPLIT = "optimize-report.json", "split.json"
MAX_BASELINE_CASES = 200


class _SealedIds(BaseModel):
    evalset_ids: list[str]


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

    def describe(self, run: Run, cases: Sequence[Case], specs: Sequence[PromptSpec]) -> Run:
        """Add what a reader needs to a run of these cases, whose sides are of these prompts."""
        for side, spec in zip(run.sides, specs, strict=True):
            body = Request([], spec.response_schema(), spec.config).body(side.model)
            side.outline, side.request = (
                outline(spec, with_demos=False),
                json_document(body).rstrip(),
            )
            side.demos, side.shipment = spec.demos, self.consent.shipment(spec)
        known, best = self.other_cases or self.cases, max(run.sides, key=lambda s: s.score.score)
        doubts = suspect_labels(cases, known, best)
        for index, (row, case) in enumerate(zip(run.rows, cases, strict=True)):
            row.doubt, row.has_consent = doubts.get(index), bool(self.consent.source(case))
        if len(known) > 1 and cases:
            sample = fair_sample(cases, MAX_BASELINE_CASES)
            scores = baseline_scores(self.spec, fair_sample(known, MAX_POOL), sample)
            run.baseline = Baseline(score=fmean(scores), count=len(sample))
        run.notes, run.duplicates = [*self.notes, *run.notes], self.duplicates
        return conclude(run)

    def split(self, config: Settings) -> Split:
        return split_cases(
            self.spec, self.cases, config.train_ratio, config.seed, self.results / SPLIT
        )

    def sealed_part(self) -> Task:
        """The task with only the cases of its last sealed test."""
        path = self.results / OPTIMIZE_REPORT
        report = parse_json(read_text(path, MAX_DATASET_BYTES), path)
        ids = set(validated(_SealedIds, report, path).evalset_ids)
        cases = [case for case in self.cases if case.example_id in ids]
        if not cases or len(cases) < len(ids):
            raise InputError(
                f"{path}: its sealed cases are not all in this dataset. Check --dataset."
            )
        others = [case for case in self.cases if case.example_id not in ids]
        return replace(self, cases=cases, other_cases=others)

    def run_name(self, command: str) -> list[str]:
        return [command, str((self.spec.source_path or Path(self.spec.name)).resolve())]


def load_tasks(config: Settings, progress: Progress) -> list[Task]:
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
