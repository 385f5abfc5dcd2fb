"""The local web app."""

from prompt_better.cli import options

COMMANDS: tuple[options.Command, ...] = ()
