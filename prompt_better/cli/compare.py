"""Setting runs side by side."""

from prompt_better.cli import options

COMMANDS: tuple[options.Command, ...] = ()
