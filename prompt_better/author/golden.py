"""`generate-golden-truth`."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from prompt_better.cases import InputFile
from prompt_better.cases.case import resolve_history
from prompt_better.cases.dataset import find_sources
from prompt_better.errors import InputError, ModelError
from prompt_better.files import back_up, read_json, validated, write_json
from prompt_better.models import Client
from prompt_better.models.team import required
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer
from prompt_better.runtime import ask, teacher_sampling
from prompt_better.settings import OptimizationConfig
from prompt_better.spec.discovery import select_prompt


def generate_golden_truth(
    config: OptimizationConfig, case_id: str, progress: Progress = SILENT, *, force: bool = False
) -> Path:
    """Have the teacher label one case. If it cannot, nothing is written."""
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    teacher = required(config.teacher, "teacher")
    folder = find_sources(spec, config.dataset_file, config.prompts_dir)[0]
    source = folder / f"{case_id}.json"
    if source.parent != folder or not source.is_file():
        raise InputError(f"{source}: no such case. --case-id is the name of a file in dataset/.")
    target = folder.parent / "golden-truth" / source.name
    if target.exists() and not force:
        raise InputError(f"{target} already exists. Use --force to replace it.")
    case = validated(InputFile, read_json(source), source)
    try:
        inputs, history = spec.read_inputs(case.inputs), resolve_history(case.history, specs)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error

    renderer = Renderer(spec.replace(config=teacher_sampling(teacher, teacher.temperature)))
    progress.step("Asking the teacher")
    with closing(Client(teacher, "teacher", progress=progress)) as client:
        answer = ask(client, renderer, inputs, history)
    if answer.output is None:
        raise ModelError(f"The teacher gave no label for {source}: {answer.problem}")

    rubric = []
    if target.exists():
        rubric = _rubric_of(target)
        back_up(target)
    golden = {"id": case.example_id or case_id, "reference_output": answer.output, "rubric": rubric}
    write_json(target, golden | {"labelled_by": "model"})
    return target


def _rubric_of(golden: Path) -> list[str]:
    document = read_json(golden)
    return list(document.get("rubric") or []) if isinstance(document, dict) else []
