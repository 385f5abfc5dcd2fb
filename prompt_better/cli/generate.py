"""The command that writes source code."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from prompt_better.cli.options import AsJson

_DONE = {"missing": "Wrote", "stale": "Wrote", "current": "Unchanged", "orphaned": "Removed"}


def generate(
    source: Annotated[Path, typer.Option(help="A prompt file, or a folder of prompts.")],
    target: Annotated[Path, typer.Option(help="The file to write, or a folder.")],
    language: Annotated[
        str | None, typer.Option("--language", "-language", help="swift, kotlin or typescript.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option("--template", "-template", help="Your own Jinja template.")
    ] = None,
    package: Annotated[
        str | None, typer.Option(help="Kotlin: the package. Default: prompts.")
    ] = None,
    multiplatform: Annotated[
        bool, typer.Option("--multiplatform", help="Kotlin: for common code.")
    ] = False,
    ml_kit: Annotated[
        bool, typer.Option("--ml-kit", help="Kotlin: add classes for ML Kit's structured output.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if the code is out of date.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write typed code that sends the request that was measured."""
    from prompt_better import codegen
    from prompt_better.cli.console import LogProgress, complain, print_json, print_text

    if (language is None) == (template is None):
        raise typer.BadParameter("give exactly one of --language and --template")
    kotlin = codegen.KotlinOptions(package or codegen.KotlinOptions.package, multiplatform, ml_kit)
    changes = codegen.generate(
        source,
        target,
        language=(language or "swift").lower(),
        template=template,
        kotlin_options=kotlin if package or multiplatform or ml_kit else None,
        check=check,
        progress=LogProgress(),
    )
    if as_json:
        print_json([{"file": str(change.path), "state": change.state} for change in changes])
    else:
        for change in changes:
            verdict = change.state.capitalize() if check else _DONE[change.state]
            print_text(f"{verdict} {change.path}")
    if check and any(change.state != "current" for change in changes):
        complain("The generated code is out of date. Run this command without --check.")
        raise typer.Exit(1)
