"""A test of a prompt, whether it is embedded in the file or in a suite beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

PASS_THRESHOLD = 0.95


class Check(NamedTuple):
    kind: str
    expected: Any


@dataclass(frozen=True)
class PromptTest:
    name: str
    inputs: Mapping[str, Any]
    checks: Sequence[Check]
    skip: bool = False
    threshold: float = PASS_THRESHOLD
    """The least score with which a judged expectation passes."""
