"""What a file's name says: its format, and where its cases, tests and results are."""

from __future__ import annotations

import os
from pathlib import Path

from prompt_better.formats.kinds import format_of

PROMPT_JSON = "prompt.json"
RESULTS = "results"
OPTIMIZED = "optimized-prompt"
TOML_SUFFIX = ".prompt.toml"
YAML_SUFFIXES = (".yaml", ".yml")
SUITE_ENDINGS = (".evals.yaml", ".evals.yml")
SUFFIXES = (TOML_SUFFIX, ".toml", *YAML_SUFFIXES, ".json")


def split_name(name: str) -> tuple[str, str]:
    """`triage.prompt.toml` gives `triage` and `.prompt.toml`."""
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), "")
    return name[: len(name) - len(suffix)], suffix


def beside(path: Path, ending: str) -> Path:
    """`triage.evals.yaml`, for `triage.prompt.toml` and `.evals.yaml`."""
    return path.with_name(split_name(path.name)[0] + ending)


def origin(path: Path) -> Path:
    """The file that an optimized prompt came from. Any other file is its own origin."""
    if not path.name.startswith(OPTIMIZED):
        return path
    folder, suffix = path.absolute().parent, split_name(path.name)[1]
    if format_of(path) == "json":
        return folder.parent / PROMPT_JSON if folder.name == RESULTS else path
    return folder.parents[1] / (folder.name + suffix) if folder.parent.name == RESULTS else path


def suites_of(path: Path) -> list[Path]:
    """The files of tests beside a prompt."""
    stem = split_name(str(origin(path)))[0]
    return [Path(stem + end) for end in SUITE_ENDINGS if os.access(stem + end, os.F_OK)]


def results_of(path: Path) -> Path:
    """A `prompt.json` has its folder to itself. The other formats share theirs."""
    home = origin(path)
    folder = home.parent / RESULTS
    return folder if format_of(home) == "json" else folder / split_name(home.name)[0]


def optimized_file(path: Path) -> Path:
    return results_of(path) / (OPTIMIZED + (split_name(path.name)[1] or ".json"))


def root_of(path: Path) -> Path:
    """Where the includes of a lone file are sought: in `prompts` above it, or else beside it."""
    home = origin(path)
    return next((f for f in home.absolute().parents if f.name == "prompts"), home.parent)


def shares_folder(path: Path) -> bool:
    """Whether other prompts may lie beside this one, so that its files have to carry its name."""
    return format_of(path) != "json"
