"""Finding a prompt's cases and checking them against it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from prompt_better.cases import readers
from prompt_better.cases.case import Case
from prompt_better.errors import InputError
from prompt_better.progress import SILENT, Progress
from prompt_better.spec import PromptSpec
from prompt_better.spec.paths import PROMPT_JSON, beside, origin, results_of

_LAYOUTS = ("dataset", "dataset.jsonl", "dataset.csv", "dataset.tsv")


def prompt_folder(spec: PromptSpec) -> Path:
    """The folder of the prompt. An optimized prompt belongs to the one that it came from."""
    return origin(_file(spec)).parent


def results_folder(spec: PromptSpec) -> Path:
    return results_of(_file(spec))


def _file(spec: PromptSpec) -> Path:
    return spec.source_path or Path(PROMPT_JSON)


def load_cases(
    spec: PromptSpec,
    specs: Mapping[str, PromptSpec] | None = None,
    dataset: Path | None = None,
    prompts_dir: Path | None = None,
    progress: Progress = SILENT,
) -> list[Case]:
    """The prompt's cases, from `dataset` or else from beside the prompt."""
    sources = find_sources(spec, dataset, prompts_dir)
    places: dict[str, str] = {}
    cases = []
    for source in sources:
        for place, case in _read(source, spec, progress):
            if case.prompt_name not in (None, spec.name):
                continue
            if case.example_id in places:
                raise InputError(
                    f'{place}: the id "{case.example_id}" is taken by {places[case.example_id]}. '
                    "Give each case its own."
                )
            places[case.example_id] = place
            try:
                cases.append(case.fit(spec, specs or {spec.name: spec}))
            except InputError as error:
                raise InputError(f"{place}: {error}") from error
    if not cases:
        raise InputError(f"{sources[0]}: there are no labelled cases for {spec.name}.")
    return cases


def load_examples(path: Path | str) -> list[Case]:
    """Cases as written, from a JSONL file or from a folder and its direct children."""
    root = Path(path)
    if root.is_file():
        return [case for _, case in readers.read_jsonl(root)]
    cases = []
    for folder in (root, *sorted(root.glob("*/"))):
        found = list(readers.read_folder(folder, SILENT))
        if (file := folder / "dataset.jsonl").is_file():
            found += readers.read_jsonl(file)
        name = folder.absolute().name.removesuffix("Prompt") + "Prompt"
        cases += [case.replace(prompt_name=case.prompt_name or name) for _, case in found]
    if not cases:
        raise InputError(f"{root}: there are no labelled cases here.")
    return cases


def find_sources(spec: PromptSpec, dataset: Path | None, prompts_dir: Path | None) -> list[Path]:
    """Files of cases and `dataset` folders."""
    if dataset and not dataset.exists():
        raise InputError(f"{dataset}: no such file or folder. Check --dataset.")
    if dataset and dataset.is_file():
        return [dataset]
    home = prompt_folder(spec)
    names = [spec.name.removesuffix("Prompt"), spec.name, home.absolute().name]
    own, advice = [], "dataset.jsonl, or dataset/ with golden-truth/,"
    if spec.format != "json":  # Its folder may hold other prompts.
        stem = beside(origin(_file(spec)), "")
        names, own, advice = [stem.name, *names], [stem], f"{stem.name}.dataset.jsonl"
        if not dataset and (found := [p for n in _LAYOUTS if (p := Path(f"{stem}.{n}")).is_file()]):
            return found
    if dataset:
        folders = [*(dataset / name for name in names), dataset]
    else:
        folders = [*own, home, *(prompts_dir / name for name in names if prompts_dir)]
    for folder in folders:
        is_anothers = (
            not dataset and (bool(own) or folder != home) and (folder / PROMPT_JSON).exists()
        )
        if not is_anothers and (found := [p for n in _LAYOUTS if (p := folder / n).exists()]):
            return found
    if dataset and dataset.name == "dataset":
        return [dataset]
    raise InputError(
        f"{dataset or home}: there are no cases for {spec.name}. Put {advice} beside the prompt, "
        "or name a file with --dataset."
    )


def _read(source: Path, spec: PromptSpec, progress: Progress) -> readers.Found:
    if source.is_dir():
        return readers.read_folder(source.parent, progress)
    match source.suffix.lower():
        case ".jsonl" | ".ndjson":
            return readers.read_jsonl(source)
        case ".json":
            return readers.read_json_list(source)
        case ".csv" | ".tsv":
            return readers.read_table(source, spec)
    raise InputError(f"{source}: a file of cases ends in .jsonl, .json, .csv or .tsv.")
