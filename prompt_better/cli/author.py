"""Commands that write new files."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import AsJson, Force, with_flags


def init(
    folder: Annotated[Path, typer.Argument(help="Where to put it.")] = Path(),
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a small working project: a prompt, cases and settings for the embedded model."""
    from prompt_better.author.scaffold import init_project
    from prompt_better.cli.console import print_json, print_text

    written = init_project(folder, force=force)
    if as_json:
        print_json([str(path) for path in written])
        return
    for path in written:
        print_text(f"Wrote {path}")
    print_text(f"Next{'' if folder == Path() else f', in {folder}'}: prompt-better optimize")


@with_flags(options.PROMPT, options.TEACHER)
def generate_golden_truth(
    case_id: Annotated[str, typer.Option(help="The case's file in dataset/, without .json.")],
    dataset_dir: Annotated[
        Path | None, typer.Option(help="The folder of cases, if they are not beside the prompt.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Have the teacher write a case's expected output, marked as model-labelled."""
    from prompt_better.author import golden
    from prompt_better.cli.console import print_json, print_text, progress

    config = options.settings(flags | {"dataset_file": dataset_dir})
    with progress() as view:
        path = golden.generate_golden_truth(config, case_id, view, force=force)
    if as_json:
        print_json({"file": str(path)})
    else:
        print_text(f"Wrote {path}. Check it: the teacher can be wrong.")


COMMANDS: tuple[options.Command, ...] = (init, generate_golden_truth)
