"""Flags that several commands share. Each is named as `load_settings` takes it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from prompt_better.runtime.once import Given
    from prompt_better.settings import Settings

Command = Callable[..., None]
Flags = dict[str, Any]

PromptsDir = Annotated[Path, typer.Option(help="The folder that holds the prompts.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace what already exists, keeping a backup.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write it to this file.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Say more.")]
PROMPTS = Path("prompts")


def panel(title: str | None, **flags: tuple[Any, ...]) -> Flags:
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
} | panel(
    None,
    prompts_dir=(Path, "The folder that holds the prompts. Default: prompts."),
    prompt_name=(str, "A prompt's name or file, or ALL. Not needed if there is one.", "--prompt"),
)
STUDENT = panel(
    "Student",
    student_model=(str, "The model's name, or local: and a hub repository or GGUF file."),
    student_base_url=(str, "An OpenAI-style endpoint, or several equal ones with commas between."),
    student_ray=(str, "A Ray cluster's address, on which a local: model runs.", "--ray"),
    student_api_key=(str, "Its key. PROMPT_BETTER_STUDENT_API_KEY keeps it out of your history."),
    student_temperature=(float, "Overrides the prompt's own temperature."),
)
ENGINE = STUDENT | panel(
    "Student",
    student_model=(
        str,
        "The model's name, or local: and a hub repository or GGUF file.",
        "--student-model",
        "--model",
        "-m",
    ),
    student_api_key=(
        str,
        "Its key. A variable keeps it out of your history.",
        "--student-api-key",
        "--key",
        "-k",
    ),
    student_temperature=(
        float,
        "Overrides the prompt's own temperature.",
        "--student-temperature",
        "--temperature",
        "-t",
    ),
    engine=(str, "A provider in place of an endpoint, such as openai or ollama.", "--engine", "-e"),
)
VALUES = panel(
    "Inputs",
    vars_file=(Path, "A JSON or YAML file of inputs."),
    inputs=(str, "Inputs, as a JSON object.", "--vars"),
    texts=(list[str], "One input, as name=value. May be repeated.", "--set", "-s"),
    history=(str, "Earlier turns, as a JSON list."),
    interactive=(bool, "Ask for the inputs that are missing.", "--interactive", "-i"),
)
TEACHER = panel(
    "Teacher",
    teacher_model=(str, "The model's name, or local: and a hub repository or GGUF file."),
    teacher_base_url=(str, "An OpenAI-style endpoint."),
    teacher_api_key=(str, "Its key. PROMPT_BETTER_TEACHER_API_KEY keeps it out of your history."),
    teacher_temperature=(float, "When it proposes or labels. Default: 0.2."),
)
SCORING = panel(
    "Cases and scores",
    dataset_file=(Path, "A file or folder of cases, if not those beside the prompt.", "--dataset"),
    columns=(list[str], "FIELD=COLUMN, where a table names a field otherwise.", "--column"),
    objective=(
        Literal["balanced", "accuracy", "macro-f1"],
        "The score. Default: balanced, in which a rare label counts as much as a common one.",
    ),
    min_recall=(list[str], "LABEL=SHARE: the least share of that label's cases to find."),
    max_prompt_tokens=(int, "The most tokens that a request may have."),
    slices=(
        list[str],
        "A column that splits the report and its gates. May be repeated.",
        "--slice",
    ),
    guide=(bool, "With --no-guide, the student answers alone.", "--guide/--no-guide"),
    judge=(Literal["auto", "always", "never"], "When the teacher grades. Default: auto."),
    teacher_eval_temperature=(float, "The teacher's temperature when it grades. Default: 0."),
    evaluator=(str, "A plug-in that scores, such as scoring.py:MyEvaluator."),
    num_threads=(int, "Calls in flight at once. Default: 6."),
    cache=(bool, "Reuse replies of finished runs, or ask afresh.", "--cache/--no-cache"),
)
CONSENT = panel(
    "What ships",
    ship_cases=(
        bool,
        "Whether cases with no ship mark may ship inside the app, as demos.",
        "--ship-cases/--no-ship-cases",
    ),
)
DEMO_CASES = CONSENT | panel(
    "What ships",
    dataset_file=(Path, "The cases that the demos came from, if they have moved.", "--dataset"),
    columns=(list[str], "FIELD=COLUMN, where a table names a field otherwise.", "--column"),
    is_dataset_absent=(
        bool,
        "In a checkout without the cases, trust the consent that each demo records.",
        "--no-dataset",
    ),
)
SEARCH = panel(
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
    train_ratio=(float, "The share of new cases to choose on. Default: 0.25, or 0.8 for DSPy's."),
    seed=(int, "Seeds the search. Default: 0."),
    apply=(bool, "Replace the prompt if the new one is proven better. Keeps a backup.", "--apply"),
    apply_unproven=(bool, "The same, also for a gain that could be chance.", "--apply-unproven"),
    eval_cases_only=(bool, "Always so: only sealed cases are reported.", "--eval-cases-only"),
    requires_permission_to_run=(bool, "Ask before spending on a remote endpoint. Default: ask."),
)
BUDGET = panel(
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


def settings(flags: Flags) -> Settings:
    from prompt_better.settings import load_settings

    file, name = flags.pop("file", None), flags.pop("prompt_name", None)
    if file and name:
        raise typer.BadParameter("give a prompt file or --prompt, not both")
    engine = flags.pop("engine", None)
    config = load_settings(flags.pop("prompts_dir", None) or PROMPTS, file or name, **flags)
    if not engine:
        return config
    from prompt_better.runtime.providers import with_engine

    if flags["student_base_url"]:
        raise typer.BadParameter("give --engine or --student-base-url, not both")
    return with_engine(config, engine, flags["student_model"], flags["student_api_key"])


def measuring(flags: Flags) -> Settings:
    """The settings, with the model that the chosen prompts name if there is no other."""
    from prompt_better.formats import select_prompts
    from prompt_better.runtime.providers import with_own_model

    config = settings(flags)
    if config.student.is_configured:
        return config
    return with_own_model(config, select_prompts(config.prompts_dir, config.prompt_name)[0])


def given(flags: Flags) -> Given:
    """Takes the flags of `VALUES`. `--set` beats `--vars`, which beats `--vars-file`."""
    from prompt_better.files import parse_json
    from prompt_better.runtime.once import Given, read_values

    file, inputs, texts, history, interactive = map(flags.pop, VALUES)
    if any("=" not in text for text in texts or ()):
        raise typer.BadParameter("--set takes name=value")
    return Given(
        read_values(file, inputs),
        parse_json(history or "[]", "--history"),
        dict(text.split("=", 1) for text in texts or ()),
        (lambda name: typer.prompt(name, err=True)) if interactive else None,
    )


def deliver(text: str, output: Path | None) -> None:
    from prompt_better.cli.console import print_text, report_backup
    from prompt_better.writing import write_file

    if output:
        report_backup(output, write_file(output, f"{text}\n"))
    else:
        print_text(text)
