"""What a target language has to supply."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prompt_better.spec import PromptSpec


@dataclass(frozen=True)
class Language:
    title: str
    suffix: str
    template: str
    """A file in `templates/`. It is given `spec`, `types`, `definition` and `notice`."""
    filters: Mapping[str, Callable[..., Any]]
    input_types: Mapping[str, str]
    output_types: Mapping[str, str]
    keywords: frozenset[str]
    reserved_types: frozenset[str]
    reserved_members: frozenset[str]
    """Names that no quoting makes usable for a member or an enum's case."""
    obstacles: Callable[[PromptSpec], Iterator[str]]
    """Why the language cannot express a prompt, if it cannot."""
