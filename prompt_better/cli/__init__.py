"""The command line: parse, call one library function, show the result."""

from prompt_better.cli.app import main

__all__ = ["main"]
