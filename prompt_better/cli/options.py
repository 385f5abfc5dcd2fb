"""Flags that several commands share. Each is named as `load_settings` takes it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from prompt_better.settings import OptimizationConfig

Command = Callable[..., None]
Flags = dict[str, Any]

PromptsDir = Annotated[Path, typer.Option(help="The folder that holds the prompts.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what already exists.")]
Vars = Annotated[str | None, typer.Option("--vars", help="The inputs, as a JSON object.")]
History = Annotated[str | None, typer.Option(help="Earlier turns, as a JSON list.")]
PROMPTS = Path("prompts")


def _panel(title: str | None, **flags: tuple[Any, ...]) -> Flags:
    """Each flag is a type, a help text and, if it is not the usual one, its spelling."""
    return {
        name: Annotated[
            kind | None,
            typer.Option(*spelling, help=text, rich_help_panel=title, show_default=False),
        ]
        for name, (kind, text, *spelling) in flags.items()
    }


PROMPT = {
    "file": Annotated[str | None, typer.Argument(help="A prompt file, in place of --prompt.")]
} | _panel(
    None,
    prompts_dir=(Path, "The folder that holds the prompts. Default: prompts."),
    prompt_name=(str, "A prompt's name or file, or ALL. Not needed if there is one.", "--prompt"),
)
STUDENT = _panel(
    "Student",
    student_model=(str, "The model's name, or local: and a hub repository or GGUF file."),
    student_base_url=(str, "An OpenAI-style endpoint."),
    student_api_key=(str, "Its key. PROMPT_BETTER_STUDENT_API_KEY keeps it out of your history."),
    student_temperature=(float, "Overrides the prompt's own temperature."),
)
TEACHER = _panel(
    "Teacher",
    teacher_model=(str, "The model's name, or local: and a hub repository or GGUF file."),
    teacher_base_url=(str, "An OpenAI-style endpoint."),
    teacher_api_key=(str, "Its key. PROMPT_BETTER_TEACHER_API_KEY keeps it out of your history."),
    teacher_temperature=(float, "When it proposes or labels. Default: 0.2."),
)
SCORING = _panel(
    "Cases and scores",
    dataset_file=(Path, "A file or folder of cases, if not those beside the prompt.", "--dataset"),
    judge=(Literal["auto", "always", "never"], "When the teacher grades. Default: auto."),
    teacher_eval_temperature=(float, "The teacher's temperature when it grades. Default: 0."),
    evaluator=(str, "A plug-in that scores, such as scoring.py:MyEvaluator."),
    num_threads=(int, "Calls in flight at once. Default: 6."),
    cache=(bool, "Reuse replies of finished runs, or ask afresh.", "--cache/--no-cache"),
)
SEARCH = _panel(
    "Search",
    optimizer=(str, "predict, chain-of-thought, miprov2, gepa, simba, bootstrap or a plug-in."),
    auto_mode=(
        Literal["light", "medium", "heavy"],
        "How hard to search. Default: light.",
        "--auto",
    ),
    num_candidates=(int, "Candidates that start the race."),
    num_trials=(int, "Rounds of the race, or trials of DSPy's optimizers."),
    max_demos=(int, "The most demos in one request; 0 for none."),
    minibatch=(bool, "Whether miprov2 tries on minibatches.", "--minibatch/--no-minibatch"),
    train_ratio=(float, "The share of cases that the search may see. Default: 0.8."),
    seed=(int, "Seeds the split and the search. Default: 0."),
    apply=(bool, "Replace the prompt if the new one scores higher, keeping a backup.", "--apply"),
    eval_cases_only=(bool, "Always so: only sealed cases are reported.", "--eval-cases-only"),
    requires_permission_to_run=(bool, "Ask before spending on a remote endpoint. Default: ask."),
)
BUDGET = _panel(
    "Budget, sealed test included",
    max_calls=(int, "Student calls."),
    max_minutes=(float, "Minutes of waiting for models."),
    max_total_tokens=(int, "Student tokens, sent and received."),
)


def hidden(flags: Flags) -> Flags:
    """The same flags, accepted but left out of the help."""
    from copy import deepcopy

    copies = {
        name: (flag.__origin__, deepcopy(flag.__metadata__[0])) for name, flag in flags.items()
    }
    for _, option in copies.values():
        option.hidden = True
    return {name: Annotated[kind, option] for name, (kind, option) in copies.items()}


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Adds shared flags to a command, which receives them as `**flags`."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters.values()
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            for group in groups
            for name, flag in group.items()
        ]
        kept = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.kind is not p.VAR_KEYWORD]
        parameters = [*shared, *kept]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def settings(flags: Flags) -> OptimizationConfig:
    from prompt_better.settings import load_settings

    file, name = flags.pop("file", None), flags.pop("prompt_name", None)
    if file and name:
        raise typer.BadParameter("give a prompt file or --prompt, not both")
    return load_settings(flags.pop("prompts_dir", None) or PROMPTS, file or name, **flags)


def values(inputs: str | None, history: str | None) -> tuple[Any, Any]:
    from prompt_better.files import parse_json

    return parse_json(inputs or "{}", "--vars"), parse_json(history or "[]", "--history")
