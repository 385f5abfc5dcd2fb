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
        str | None, typer.Option("--language", "-language", help="The language: swift.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option("--template", "-template", help="Your own Jinja template.")
    ] = None,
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
    changes = codegen.generate(
        source,
        target,
        language=(language or "swift").lower(),
        template=template,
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
