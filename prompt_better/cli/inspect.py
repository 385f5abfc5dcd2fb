"""Commands that need no model."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import PROMPTS, AsJson, PromptsDir, with_flags


@with_flags(options.PROMPT, options.VALUES, options.STUDENT)
def render(
    output: options.Output = None,
    roles: Annotated[
        bool, typer.Option("--messages/--text", help="Show the roles, or only the text.")
    ] = True,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Print the request that would be sent for some inputs."""
    from prompt_better.cli.console import LogProgress, complain
    from prompt_better.files import json_document
    from prompt_better.runtime.once import Call

    given = options.given(flags)
    call = Call(options.settings(flags), given, LogProgress())
    request = call.request()
    if not call.needs_model:
        complain(
            f"No request would be sent: the guide is sure, and answers {call.run().text}\n"
            "Without that, the request would be:"
        )
    if as_json:
        options.deliver(json_document(request.body(call.model)).rstrip(), output)
    else:
        texts = (f"[{m['role']}]\n" * roles + m["content"] for m in request.messages)
        options.deliver("\n\n".join(texts), output)


def list_prompts(prompts_dir: PromptsDir = PROMPTS, as_json: AsJson = True) -> None:
    """List the prompts with their placeholders and fields."""
    from prompt_better.cli.console import print_json
    from prompt_better.formats import discovery

    print_json(discovery.list_prompts(prompts_dir))


@with_flags(options.PROMPT)
def preview_schema(as_json: AsJson = True, **flags: Any) -> None:
    """Print the JSON Schema that replies have to follow."""
    from prompt_better.cli.console import print_json
    from prompt_better.formats import discovery

    name = flags["file"] or flags["prompt_name"]
    print_json(discovery.preview_schema(flags["prompts_dir"] or PROMPTS, name))


def schemas(
    output: Annotated[Path, typer.Option(help="The folder to write them to.")] = Path("schemas"),
) -> None:
    """Write JSON Schemas of prompts, cases and settings, for your editor."""
    from prompt_better.cli.console import print_text, report_backup
    from prompt_better.files import json_document
    from prompt_better.report.schemas import file_schemas
    from prompt_better.writing import write_file

    for name, schema in file_schemas().items():
        report_backup(output / name, write_file(output / name, json_document(schema)))
        print_text(str(output / name))
