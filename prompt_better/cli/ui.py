"""The local web app."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from prompt_better.cli import options
from prompt_better.cli.options import PROMPTS, PromptsDir, with_flags


@with_flags(options.STUDENT, options.TEACHER)
def ui(
    prompts_dir: PromptsDir = PROMPTS,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open it in your browser.")
    ] = True,
    run_log: Annotated[
        Path | None,
        typer.Option(help="What your app's RunLog hook writes. Default: runs.jsonl."),
    ] = None,
    **flags: Any,
) -> None:
    """Work on your prompts in a browser."""
    import os
    import threading
    import webbrowser

    from prompt_better.cli.console import complain
    from prompt_better.errors import import_extra

    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "ui")
    from prompt_better.web.access import TOKEN_VARIABLE, Access
    from prompt_better.web.app import Server
    from prompt_better.web.project import Project

    project = Project(prompts_dir, flags, run_log)
    project.settings()  # A wrong flag is better reported here than on every page.
    server = Server(project, Access.on(host, os.environ.get(TOKEN_VARIABLE)), host, port)
    complain(f"Serving {project.root} at {server.url}\nCtrl-C ends it.")
    if open_browser:  # A text browser would not return until it is closed.
        threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    server.run()
