"""One reader and one writer for each kind of prompt file."""

from prompt_better.spec.formats.prompt_json import load_spec, save_spec

__all__ = ["load_spec", "save_spec"]
