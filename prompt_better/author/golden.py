"""Filling in the expected outputs of a folder of cases with the teacher."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from prompt_better.cases import InputFile
from prompt_better.cases.case import resolve_history
from prompt_better.cases.dataset import find_sources
from prompt_better.cases.readers import json_files
from prompt_better.errors import InputError, OutputError, error_context
from prompt_better.files import json_document, read_json, validated
from prompt_better.formats import select_prompt
from prompt_better.models import ModelSession
from prompt_better.models.concurrency import map_concurrently
from prompt_better.progress import SILENT, Progress
from prompt_better.runtime.teacher import Teacher
from prompt_better.settings import Settings
from prompt_better.spec import Message, PromptSpec
from prompt_better.writing import check_writable, write_file


class _Unlabelled(NamedTuple):
    source: Path
    example_id: str
    inputs: dict[str, Any]
    history: list[Message]


def generate_golden_truth(
    config: Settings, case_id: str, progress: Progress = SILENT, *, force: bool = False
) -> Path:
    """Have the teacher label one case. If it cannot, nothing is written."""
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    folder = _folder(spec, config)
    source = folder / f"{case_id}.json"
    if source.parent != folder or not source.is_file():
        raise InputError(f"{source}: no such case. --case-id is the name of a file in dataset/.")
    if _golden(source).exists() and not force:
        raise InputError(f"{_golden(source)} already exists. Use --force to replace it.")
    return _label(config, spec, [_read(source, spec, specs)], progress)[0]


def fill_golden_truth(config: Settings, progress: Progress = SILENT) -> list[Path]:
    """Label every case that has no golden file. Each is written as it arrives."""
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    sources = sorted(json_files(_folder(spec, config)))
    missing = [_read(source, spec, specs) for source in sources if not _golden(source).exists()]
    return _label(config, spec, missing, progress)


def _folder(spec: PromptSpec, config: Settings) -> Path:
    folder = find_sources(spec, config.dataset_file, config.prompts_dir)[0]
    if not folder.is_dir():
        raise InputError(f"{folder}: golden files go with a dataset/ folder, and there is none.")
    return folder


def _golden(source: Path) -> Path:
    return source.parents[1] / "golden-truth" / source.name


def _read(source: Path, spec: PromptSpec, specs: Mapping[str, PromptSpec]) -> _Unlabelled:
    case = validated(InputFile, read_json(source), source)
    with error_context(source):
        inputs, history = spec.read_inputs(case.inputs), resolve_history(case.history, specs)
    return _Unlabelled(source, case.example_id or source.stem, inputs, history)


def _label(
    config: Settings, spec: PromptSpec, cases: Sequence[_Unlabelled], progress: Progress
) -> list[Path]:
    if cases:
        check_writable(_golden(cases[0].source))
    with ModelSession(config, ["golden", spec.fingerprint], progress) as models:
        teacher, advance = Teacher(models), progress.counter("Labelling", len(cases))
        ask = teacher.labeller(spec, teacher.endpoint.temperature)

        def label(case: _Unlabelled) -> str | None:
            answer = ask(case.inputs, case.history)
            advance()
            if answer.output is None:
                return f"{case.source}: {answer.problem}"
            _write(_golden(case.source), case.example_id, answer.output)
            return None

        if failed := list(filter(None, map_concurrently(label, cases, teacher.threads))):
            raise OutputError(
                f"The teacher gave no label for {len(failed)} of {len(cases)} cases. "
                f"The first is {failed[0]}"
            )
    return [_golden(case.source) for case in cases]


def _write(target: Path, example_id: str, output: dict[str, Any]) -> None:
    """Replace the label. The rubric, a `ship` mark and any other key stay."""
    earlier = read_json(target) if target.exists() else {}
    golden = {"id": example_id, "reference_output": output, "rubric": []}
    golden |= earlier if isinstance(earlier, dict) else {}
    golden |= {"reference_output": output, "labelled_by": "model"}
    write_file(target, json_document(golden), backup=True)
