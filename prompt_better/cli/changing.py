"""Commands that change a prompt, if the change passes its tests and cases."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import AsJson, panel, with_flags

if TYPE_CHECKING:
    from prompt_better.author import Proposal

Tries = Annotated[int, typer.Option(min=1, max=20, help="Rewrites that the teacher may try.")]
TeacherModel = Annotated[str | None, typer.Option(help="A model in place of the teacher.")]
AllowUntested = Annotated[
    bool, typer.Option("--allow-untested", help="Write it even if nothing could test it.")
]
_MODELS = (
    options.STUDENT,
    options.TEACHER,
    options.SCORING,
    panel(None, seed=(int, "Another number gives other rewrites. Default: 0.")),
)


@with_flags({"prompts_dir": options.PROMPT["prompts_dir"]}, *_MODELS)
def update(
    file: Annotated[str, typer.Argument(help="A prompt's file or name.")],
    feedback: Annotated[str, typer.Argument(help="What should change.")],
    tries: Tries = 3,
    model: TeacherModel = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Test it, and write nothing.")] = False,
    allow_untested: AllowUntested = False,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Rewrite a prompt's text from feedback. Kept only if tests pass and the score holds."""
    from prompt_better import author
    from prompt_better.cli.console import progress

    config = options.settings(flags | {"file": file})
    with progress() as view:
        proposal = author.propose_update(config, feedback, view, tries=tries, model=model)
    _conclude(proposal, {}, as_json, apply=not dry_run, allow_untested=allow_untested)


@with_flags(options.PROMPT, *_MODELS, options.CONSENT, {"max_demos": options.SEARCH["max_demos"]})
def improve(
    logs: Annotated[
        list[Path] | None, typer.Option("--log", help="Propose cases from this RunLog file.")
    ] = None,
    below: Annotated[float, typer.Option(min=0, max=1, help="A lower score is a failure.")] = 0.75,
    accept: Annotated[
        bool, typer.Option("--accept", help="Add the proposed cases to the dataset, and search.")
    ] = False,
    allow_demos: Annotated[
        bool, typer.Option("--allow-demos", help="Let the accepted cases ship inside the app.")
    ] = False,
    apply: Annotated[
        bool, typer.Option("--apply", help="Replace the prompt, keeping a backup.")
    ] = False,
    tries: Tries = 3,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Turn logged failures into regression cases, and search for a prompt that mends them."""
    from prompt_better import author
    from prompt_better.cli.console import print_json, print_text, progress
    from prompt_better.report.authoring import triage_lines

    if not accept and (allow_demos or (logs and apply)):
        raise typer.BadParameter("proposed cases have to be accepted first; add --accept")
    config, record = options.settings(flags), dict[str, Any]()

    def say(text: str) -> None:
        if not as_json:
            print_text(text)

    if logs:
        with progress() as view:
            triage = author.propose_cases(config, logs, view, below=below)
        record["proposed"] = triage.model_dump(mode="json", by_alias=True)
        say("\n".join(triage_lines(triage)))
        if triage.cases and not accept:
            say("Correct or delete lines there. Then run improve with --accept.")
    if accept:
        cases = author.accept_cases(config, allow_demos=allow_demos)
        record["accepted"] = [case.example_id for case in cases]
        say(f"Accepted {len(cases)} regression cases.")
    if accept or not logs:
        with progress() as view:
            proposal = author.propose_improvement(config, view, tries=tries)
        if proposal:
            _conclude(proposal, record, as_json, apply=apply)
            if not apply:
                say("Run improve with --apply to write this candidate.")
            return
        say("No regression case fails. --log proposes new ones, and --accept adds them.")
    if as_json:
        print_json(record)


def repair(path: Path, flags: options.Flags, *, allow_untested: bool) -> bool:
    """For `validate --fix`: whether the file is now valid. All that it says goes to stderr."""
    from prompt_better import author
    from prompt_better.cli.console import complain, progress
    from prompt_better.errors import InputError
    from prompt_better.report.authoring import proposal_lines

    model = flags.pop("model")
    config = options.settings(flags | {"file": str(path)})
    try:
        with progress() as view:
            proposal = author.propose_repair(config, path, view, model=model)
        if proposal.attempts[-1].gate:  # Refused edits have been shown as progress.
            complain("\n".join(proposal_lines(proposal)))
        backup = author.promote(proposal, allow_untested=allow_untested)
    except InputError as error:  # The other files may still be mended.
        complain(f"Not fixed: {error}")
        return False
    complain(f"The earlier file is in {backup}")
    return True


def _conclude(
    proposal: Proposal,
    record: dict[str, Any],
    as_json: bool,
    *,
    apply: bool,
    allow_untested: bool = False,
) -> None:
    from prompt_better import author
    from prompt_better.cli.console import print_json, print_text
    from prompt_better.report.authoring import proposal_lines

    backup = None
    if not as_json:
        print_text("\n".join(proposal_lines(proposal)))
    try:
        if apply or proposal.status == "refused":
            backup = author.promote(proposal, allow_untested=allow_untested)
    finally:  # A refusal is an error, and a script still wants the attempts.
        if as_json:
            outcome = {"applied": bool(backup), "backup_file": backup and str(backup)}
            print_json(record | proposal.model_dump(mode="json") | outcome)
    if backup and not as_json:
        print_text(f"Wrote {proposal.path}. The earlier prompt is in {backup.name}")
