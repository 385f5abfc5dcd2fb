"""What a contender is given, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.optimizers.task import Output, Task

TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class Arena:
    task: Task
    seed: int
    student_url: str
    teacher_url: str
    scratch: Path


@dataclass(frozen=True)
class Winner:
    description: str
    answer_test_cases: Callable[[], list[Output]]
    guide_alone: Callable[[], list[Output]] | None = None


Contender = Callable[[Arena], Winner]


class Unsuited(Exception):
    """The contender cannot do this kind of task."""
