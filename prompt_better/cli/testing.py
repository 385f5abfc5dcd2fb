"""Commands that check a prompt's tests or a model's endpoint."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from prompt_better.cli import options
from prompt_better.cli.options import PROMPTS, AsJson, PromptsDir, panel, with_flags

_CHOICE = {
    "file": Annotated[
        str | None, typer.Argument(help="A prompt, a suite or a folder. Default: all.")
    ]
} | panel(
    None,
    prompts_dir=(Path, "The folder that holds the prompts. Default: prompts."),
    prompt_name=(str, "A prompt's name or file.", "--prompt", "--prompt-name", "-p"),
    test_name=(str, "Only the test with this name.", "--test-name", "-n"),
    judge_model=(str, "The model that judges. Default: the teacher, else the student."),
    num_threads=(int, "Calls in flight at once.", "--concurrency", "-j", "--num-threads"),
)
_RECORDING = panel(
    "Recorded replies",
    record=(bool, "Ask the model afresh, and keep its replies beside the prompt.", "--record"),
    replay=(bool, "Never ask a model. A request with no recording fails.", "--replay"),
    off=(bool, "Ask the model, and ignore any recording.", "--no-cassette"),
    cassette=(Path, "The file of replies, if not NAME.cassette.json."),
)


@with_flags(_CHOICE, _RECORDING, options.ENGINE, options.TEACHER)
def run_tests(
    repeat: Annotated[
        int, typer.Option(min=1, help="Run each test this often, to find flaky ones.")
    ] = 1,
    form: Annotated[
        Literal["text", "json", "junit"], typer.Option("--format", help="How to report.")
    ] = "text",
    output: options.Output = None,
    verbose: options.Verbose = False,
    plain: Annotated[bool, typer.Option("--plain", hidden=True)] = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Run the tests in *.prompt.toml and *.evals.yaml files."""
    from prompt_better.cli.console import print_text, progress
    from prompt_better.files import json_document
    from prompt_better.report import tests
    from prompt_better.runs.testing import Tester, open_for_tests, verdicts
    from prompt_better.scoring.suite import select_tests

    modes: list[Any] = [mode for mode in ("record", "replay", "off") if flags.pop(mode)]
    if len(modes) > 1:
        raise typer.BadParameter("give one of --record, --replay and --no-cassette")
    name, judge, cassette = (flags.pop(key) for key in ("test_name", "judge_model", "cassette"))
    mode: Any = modes[0] if modes else "auto"
    config = options.settings(flags)
    chosen = select_tests(config.prompts_dir, config.prompt_name, name)
    with progress() as view, open_for_tests(config, mode, view) as models:
        tester = Tester(models, view, repeat, mode, cassette, judge, is_partial=bool(name))
        reports = [tester.run(spec, found) for spec, found in chosen]

    text = tests.as_text(reports, verbose=verbose)
    if as_json or form == "json":
        options.deliver(
            json_document([tests.as_json(r, config.student.provider) for r in reports]).rstrip(),
            output,
        )
    else:
        options.deliver(tests.as_junit(reports) if form == "junit" else text, output)
    if output:
        print_text(text)
    if not all(verdict.is_ok for report in reports for verdict in verdicts(report)):
        raise typer.Exit(1)


def run_tests_in_folder(
    context: typer.Context,
    prompts_dir: Annotated[Path, typer.Option("--prompts-dir", "-t")] = options.PROMPTS,
) -> None:
    """The same as test, where -t names the folder."""
    context.find_root().command.main(
        ["test", "--prompts-dir", str(prompts_dir), *context.args], "prompt-better"
    )


@with_flags(options.STUDENT, options.TEACHER)
def doctor(prompts_dir: PromptsDir = PROMPTS, as_json: AsJson = False, **flags: Any) -> None:
    """Check what each endpoint does with schemas, turns and long prompts, and how fast it is."""
    from prompt_better.cli.console import print_json, progress, show
    from prompt_better.models.doctor import diagnose
    from prompt_better.report.text import show_diagnosis

    config = options.settings(flags | {"prompts_dir": prompts_dir})
    with progress() as view:
        diagnoses = diagnose(config, view)
    if as_json:
        print_json([diagnosis.model_dump() for diagnosis in diagnoses])
    else:
        for diagnosis in diagnoses:
            show(show_diagnosis(diagnosis))
    if not all(diagnosis.is_healthy for diagnosis in diagnoses):
        raise typer.Exit(1)
