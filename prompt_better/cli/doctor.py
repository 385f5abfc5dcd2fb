"""`doctor`."""

from __future__ import annotations

from typing import Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import PROMPTS, AsJson, PromptsDir, with_flags


@with_flags(options.STUDENT, options.TEACHER)
def doctor(prompts_dir: PromptsDir = PROMPTS, as_json: AsJson = False, **flags: Any) -> None:
    """Check what each endpoint does with schemas, turns and long prompts, and how fast it is."""
    from prompt_better.cli.console import print_json, progress, show
    from prompt_better.models.doctor import diagnose
    from prompt_better.report.diagnosis import show_diagnosis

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
