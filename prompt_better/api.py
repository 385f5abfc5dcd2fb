"""The commands as Python functions. Each writes the same files as its command."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from prompt_better.cases import Case
from prompt_better.commands import run_comparison, run_evaluations, run_searches
from prompt_better.errors import InputError, ModelError
from prompt_better.files import did_you_mean, parse_json
from prompt_better.formats import select_prompt
from prompt_better.models.cassette import CassetteMode
from prompt_better.models.session import current_session
from prompt_better.progress import SILENT, Progress
from prompt_better.render.request import ChatMessage, Request
from prompt_better.review.lint import Finding, lint_spec
from prompt_better.runs.record import Run
from prompt_better.runs.testing import Tester, TestVerdict, open_for_tests, verdicts
from prompt_better.runtime.own_prompts import teacher_sampling
from prompt_better.runtime.program import json_part
from prompt_better.runtime.prompt import Prompt
from prompt_better.runtime.providers import with_own_model
from prompt_better.scoring.suite import tests_of
from prompt_better.search.job import prepare_searches
from prompt_better.settings import ROLES, EndpointConfig, Settings, load_settings
from prompt_better.spec import PromptSpec

PromptName = str | Path | None


def evaluate(
    prompt: PromptName = None, *, sealed: bool = False, progress: Progress = SILENT, **settings: Any
) -> Run:
    """Measure a prompt, named as for `--prompt`, on its cases. Any setting can be a keyword."""
    return run_evaluations(_settings(prompt, settings), progress, sealed=sealed)[0]


def optimize(prompt: PromptName = None, *, progress: Progress = SILENT, **settings: Any) -> Run:
    """Search for a better prompt and test it on sealed cases. `apply=True` may write it."""
    return run_searches(prepare_searches(_settings(prompt, settings), progress), progress)[0].run


def compare(
    *prompts: str | Path,
    models: Sequence[str] = (),
    runs: Sequence[str] = (),
    sealed: bool = False,
    progress: Progress = SILENT,
    **settings: Any,
) -> Run:
    """Compare prompts, models or stored runs. A regression is a verdict, and raises nothing."""
    config, names = _settings(next(iter(prompts), None), settings), list(map(str, prompts))
    return run_comparison(config, progress, prompts=names, models=models, runs=runs, sealed=sealed)


def lint_prompt(prompt: Prompt) -> list[Finding]:
    return lint_spec(prompt.spec, prompt.settings)


def run_tests(
    prompt: Prompt, *, repeat: int = 1, judge_model: str | None = None
) -> list[TestVerdict]:
    """Run the prompt's own tests and those beside it, on its model or its executor."""
    mode: CassetteMode = "off" if prompt.executor else "auto"
    with open_for_tests(prompt.settings, mode) as models:
        tester = Tester(models, repeat=repeat, mode=mode, judge_model=judge_model)
        return verdicts(tester.run(prompt.spec, tests_of(prompt.spec), executor=prompt.executor))


def call_json_schema(
    config: EndpointConfig,
    messages: list[ChatMessage],
    json_schema: dict[str, Any],
    temperature: float | None = None,
) -> Any:
    """Ask a model for JSON. From a plug-in, the call joins the command's journal and budget."""
    sampling = teacher_sampling(config, config.temperature if temperature is None else temperature)
    reply = (
        current_session()
        .client(config, "teacher")
        .complete(Request(messages, json_schema, sampling))
    )
    if reply.ending != "stop":
        raise ModelError(f"{config.model} gave no whole reply ({reply.ending}): {reply.text:.300}")
    return parse_json(json_part(reply.text), f"The reply of {config.model}")


def dspy_examples(spec: PromptSpec, cases: Iterable[Case]) -> list[Any]:
    """Cases as `dspy.Example`s, for the module that an optimizer plug-in is given."""
    from prompt_better.search.signature import to_example

    return [to_example(spec, case) for case in cases]


def _settings(prompt: PromptName, given: dict[str, Any]) -> Settings:
    known = [
        *Settings.model_fields,
        *(f"{r}_{n}" for r in ROLES for n in EndpointConfig.model_fields),
    ]
    for name in given.keys() - known:
        raise InputError(f'"{name}" is not a setting.{did_you_mean(name, known)}')
    folder, chosen = Path(given.pop("prompts_dir", "prompts")), str(prompt) if prompt else None
    config = load_settings(folder, chosen, **given)
    return with_own_model(config, [select_prompt(folder, chosen)[0]])
