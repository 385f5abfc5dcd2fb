"""Commands that need no model."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import PROMPTS, AsJson, History, PromptsDir, Vars, with_flags


@with_flags(options.PROMPT, options.STUDENT)
def render(
    inputs: Vars = None, history: History = None, as_json: AsJson = False, **flags: Any
) -> None:
    """Print the request that would be sent for some inputs."""
    from prompt_better.cli.console import LogProgress, print_json, print_text
    from prompt_better.runtime.once import Call

    config = options.settings(flags)
    request = Call(config, *options.values(inputs, history), LogProgress()).request()
    if as_json:
        print_json(request.body(config.student.model))
    else:
        print_text("\n\n".join(f"[{m['role']}]\n{m['content']}" for m in request.messages))


def list_prompts(prompts_dir: PromptsDir = PROMPTS, as_json: AsJson = True) -> None:
    """List the prompts with their placeholders and fields."""
    from prompt_better import spec
    from prompt_better.cli.console import print_json

    print_json(spec.list_prompts(prompts_dir))


@with_flags(options.PROMPT)
def preview_schema(as_json: AsJson = True, **flags: Any) -> None:
    """Print the JSON Schema that replies have to follow."""
    from prompt_better import spec
    from prompt_better.cli.console import print_json

    name = flags["file"] or flags["prompt_name"]
    print_json(spec.preview_schema(flags["prompts_dir"] or PROMPTS, name))


def evaluate_spec(prompts_dir: PromptsDir = PROMPTS, as_json: AsJson = False) -> None:
    """Check every prompt file."""
    from prompt_better.cli.console import complain, print_json, print_text
    from prompt_better.spec.discovery import check_prompts

    problems = check_prompts(prompts_dir)
    if as_json:
        print_json([{"file": str(f), "valid": not p, "problem": p} for f, p in problems.items()])
    else:
        for path, problem in problems.items():
            print_text(f"INVALID {problem}" if problem else f"VALID {path}")
    if failed := [str(path) for path, problem in problems.items() if problem]:
        complain(f"{len(failed)} of {len(problems)} prompts are invalid: {', '.join(failed)}")
        raise typer.Exit(1)
    if not problems:
        complain(f"{prompts_dir} holds no prompts.")


def schemas(
    output: Annotated[Path, typer.Option(help="The folder to write them to.")] = Path("schemas"),
) -> None:
    """Write JSON Schemas of prompts, cases and settings, for your editor."""
    from prompt_better.cli.console import print_text
    from prompt_better.files import write_json
    from prompt_better.report.schemas import file_schemas

    for name, schema in file_schemas().items():
        write_json(output / name, schema)
        print_text(str(output / name))
