"""Prints `docs/commands.md` from the commands themselves. `make generated` writes it."""

from itertools import groupby

from typer.main import get_command

from prompt_better.cli.app import app

HEAD = """# Commands

Generated from `prompt-better COMMAND --help`. Results go to stdout and progress to stderr. The exit code is 0 when done, 1 for an
error or a failed gate, 2 for wrong usage and 130 after Ctrl-C."""
SHARED = ("Student", "Teacher", "Cases and scores", "Inputs")


def _row(parameter):
    is_option = parameter.opts[0].startswith("-")
    names = [*parameter.opts, *parameter.secondary_opts] if is_option else [parameter.name.upper()]
    text = (parameter.help or "").replace("*", r"\*")
    if parameter.required:
        text += " Required."
    elif parameter.default and parameter.show_default and parameter.default is not True:
        text += f" Default: `{parameter.default}`."
    return f"| {', '.join(f'`{name}`' for name in names)} | {text} |"


def _table(rows):
    return "\n".join(["| Flag or argument | Meaning |", "|---|---|", *rows])


def _rows(command, panel):
    shown = (p for p in command.params if not p.hidden)
    return [_row(p) for p in shown if panel is None or p.rich_help_panel == panel]


def reference():
    commands = {name: c for name, c in get_command(app).commands.items() if not c.hidden}
    shared = {panel: _rows(commands["optimize"], panel) for panel in SHARED}
    shared["Inputs"] = _rows(commands["render"], "Inputs")
    parts = [HEAD]
    for title, group in groupby(commands.items(), lambda item: item[1].rich_help_panel):
        parts.append(f"## {title}")
        for name, command in group:
            used = [panel for panel, rows in shared.items() if _rows(command, panel) == rows]
            own = [r for r in _rows(command, None) if not any(r in shared[p] for p in used)]
            links = ", ".join(f"[{p.lower()}](#{p.lower().replace(' ', '-')})" for p in used)
            parts += [f"### `{name}`", command.help.replace("*", r"\*"), _table(own)]
            parts += [f"It also takes the flags for: {links}."] * bool(used)
    parts.append("## Shared flags")
    for panel, rows in shared.items():
        parts += [f"### {panel}", _table(rows)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")  # noqa: T201
