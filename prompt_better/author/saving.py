"""The Board's result as files."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path

from prompt_better.author.board import BoardResult
from prompt_better.author.expectations import Suite
from prompt_better.errors import InputError
from prompt_better.spec import PromptSpec
from prompt_better.spec.convert.job import convert
from prompt_better.spec.discovery import load_each
from prompt_better.spec.formats import dumps_spec
from prompt_better.spec.formats.any_format import checked_format
from prompt_better.spec.paths import SUFFIXES, SUITE_ENDINGS, beside, root_of
from prompt_better.writing import check_writable, write_file

_SLUG_LENGTH = 60


def board_files(result: BoardResult, path: Path) -> dict[Path, str]:
    """The text of the prompt, in the format that `path` names, and of the tests beside it."""
    check_target(path, force=True)
    spec = result.requirements.spec(result.winner.instruction)
    prompt = dumps_spec(convert(spec, checked_format(path))[0])
    return {path: prompt, _suite_of(path): Suite(spec, result.tests).text}


def save_board(result: BoardResult, path: Path, *, force: bool = False) -> list[Path]:
    """With `force`, a file that is replaced is backed up."""
    check_target(path, force=force)
    wanted = result.requirements
    named = wanted.model_copy(update={"name": _free_name(wanted.name, path)})
    files = board_files(result.model_copy(update={"requirements": named}), path)
    for file, text in files.items():
        write_file(file, text, backup=True)
    return list(files)


def check_target(path: Path, *, force: bool = False) -> None:
    """Call it before the Board runs, so that no time is spent on what cannot be saved."""
    if not path.name.endswith(SUFFIXES) or path.name.endswith(SUITE_ENDINGS):
        raise InputError(f"{path}: end it in .json, .prompt.toml or .yaml, to name the format.")
    checked_format(path)
    for file in (path, _suite_of(path)):
        if file.is_dir():
            raise InputError(f"{file} is a folder. Name a file.")
        if file.exists() and not force:
            raise InputError(f"{file} already exists. Use --force to replace it.")
    check_writable(path)


def slug(goal: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", goal.lower()))[:_SLUG_LENGTH].strip("-") or "prompt"


def _suite_of(path: Path) -> Path:
    return beside(path, SUITE_ENDINGS[0])


def _free_name(name: str, path: Path) -> str:
    """Two prompts of one name would make the whole folder fail to load."""
    root = root_of(path)
    others = load_each(root, root) if root.is_dir() else {}
    taken = {
        spec.name
        for file, spec in others.items()
        if isinstance(spec, PromptSpec) and file.resolve() != path.resolve()
    }
    names = (f"{name}{number if number > 1 else ''}" for number in count(1))
    return next(free for free in names if free not in taken)
