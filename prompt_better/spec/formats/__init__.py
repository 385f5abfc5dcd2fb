"""One reader and one writer for each kind of prompt file."""

from prompt_better.spec.formats.any_format import dumps_spec, load_spec, loads_spec, save_spec

__all__ = ["dumps_spec", "load_spec", "loads_spec", "save_spec"]
