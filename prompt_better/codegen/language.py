"""What a target language has to supply."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prompt_better.codegen.names import same_text
from prompt_better.spec import PromptSpec

RUNTIME = "PromptRuntime"


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Language:
    title: str
    suffix: str
    template: str
    """A file in `templates/`. It is given `spec`, `types`, `definition`, `options` and `notice`."""
    filters: Mapping[str, Callable[..., Any]]
    input_types: Mapping[str, str]
    output_types: Mapping[str, str]
    keywords: frozenset[str]
    reserved_types: frozenset[str]
    reserved_members: frozenset[str]
    """Names that no quoting makes usable for a member or an enum's case."""
    obstacles: Callable[[PromptSpec], Iterator[str]]
    """Why the language cannot express a prompt, if it cannot."""
    runtime: str | None = None
    """The template of the one file that all prompts share, unless that is a library."""
    options: object = None
    renames_outputs: bool = False
    """Whether the model's name for an output can differ from the member's."""
    has_capital_cases: bool = False
    same_member: Callable[[str], str] = same_text
    """What two members' names have in common if they clash."""
