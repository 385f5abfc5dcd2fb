"""A prompt in another format, with what that format cannot hold."""

from prompt_better.spec.convert.job import convert, convert_file

__all__ = ["convert", "convert_file"]
