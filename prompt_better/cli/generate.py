"""The command that writes source code."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from prompt_better.cli import author
from prompt_better.cli.options import DEMO_CASES, PROMPTS, AsJson, hidden, with_flags

_DONE = {"missing": "Wrote", "stale": "Wrote", "current": "Unchanged", "orphaned": "Removed"}
_BRIEF_FILE = Path("prompt-ninja.toml")


@with_flags(DEMO_CASES, hidden(author.CREATE))
def generate(
    source: Annotated[
        Path | None, typer.Option(help="A prompt file, or a folder of them. Default: prompts.")
    ] = None,
    target: Annotated[Path | None, typer.Option(help="The file to write, or a folder.")] = None,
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
    **flags: Any,
) -> None:
    """Write typed code that sends the request that was measured. With --goal, this is create."""
    about_cases = {name: flags.pop(name) for name in DEMO_CASES}
    is_about_code = any((source, target, language, template, package, multiplatform, ml_kit, check))
    if not is_about_code and _BRIEF_FILE.is_file():
        flags["brief_file"] = flags["brief_file"] or _BRIEF_FILE
    if any(value not in (None, []) for value in flags.values()):
        if is_about_code:
            raise typer.BadParameter("give the flags of create, or those for code, not both")
        author.create(as_json, **flags)
        return
    if target is None:
        raise typer.BadParameter("say where the code goes with --target")

    from prompt_better import codegen
    from prompt_better.cli.console import LogProgress, complain, print_json, print_text

    if (language is None) == (template is None):
        raise typer.BadParameter("give exactly one of --language and --template")
    kotlin = codegen.KotlinOptions(package or codegen.KotlinOptions.package, multiplatform, ml_kit)
    changes = codegen.generate(
        source or PROMPTS,
        target,
        language=(language or "swift").lower(),
        template=template,
        kotlin_options=kotlin if package or multiplatform or ml_kit else None,
        check=check,
        progress=LogProgress(),
        **about_cases,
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
