"""A change to a prompt's file, and the one guarded way in which it is made."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import unified_diff
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, computed_field

from prompt_better.author.gate import GateResult
from prompt_better.errors import InputError
from prompt_better.progress import StageEvent
from prompt_better.spec import PromptSpec
from prompt_better.spec.formats import dumps_spec
from prompt_better.spec.paths import suites_of
from prompt_better.spec.snapshot import Snapshot
from prompt_better.writing import write_file, write_lock

_LAST_NUMBER = re.compile(r"\d+(?=\D*\Z)")


class Attempt(BaseModel):
    name: str
    text: str = ""
    """The whole file. Empty if the teacher's reply was refused before it was tried."""
    diff: str = ""
    gate: GateResult | None = None
    problems: list[str] = []
    """Why it is refused. Empty if it is not."""


class AttemptEvent(StageEvent):
    """`done` and `failed` carry the attempt."""

    stage: Literal["attempt"] = "attempt"
    attempt: Attempt | None = None


class Proposal(BaseModel):
    """Nothing is on disk until `promote`."""

    format_version: Literal[1] = 1
    path: Path
    attempts: list[Attempt]
    chosen: int | None = None
    """The index of the attempt that passed."""
    read: dict[Path, str]
    """The hash of the prompt, and of each file of tests and cases, when they were read."""
    conditions: str = ""
    """A hash of the settings under which it was measured, if it is kept for later."""

    @classmethod
    def about(cls, files: Sequence[Path], conditions: str = "") -> Proposal:
        """One with no attempts yet. The first file is the prompt."""
        return cls(path=files[0].absolute(), attempts=[], read=hashes(files), conditions=conditions)

    @property
    def candidate(self) -> Attempt | None:
        return None if self.chosen is None else self.attempts[self.chosen]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Literal["passed", "untested", "refused"]:
        if self.candidate is None or self.candidate.gate is None:
            return "refused"
        return "untested" if self.candidate.gate.is_untested else "passed"

    @property
    def stale(self) -> list[Path]:
        """The files that have changed since."""
        now = hashes([*self.read, *suites_of(self.path)])
        return [path for path, version in now.items() if version != self.read.get(path)]


def promote(proposal: Proposal, *, allow_untested: bool = False) -> Path:
    """Replace the file with the candidate, and give the path of the backup."""
    path, candidate = proposal.path, proposal.candidate
    if candidate is None:
        raise InputError(f"{path} is left as it was: no candidate passed.")
    if proposal.status == "untested" and not allow_untested:
        raise InputError(
            f"{path} is left as it was: no test or case can tell whether the change works. "
            "Add some, or use --allow-untested."
        )
    with write_lock():
        if stale := proposal.stale:
            raise InputError(f"{stale[0]} has changed since it was read. Nothing was written.")
        backup = write_file(path, candidate.text, backup=True)
    assert backup
    return backup


def hashes(files: Iterable[Path]) -> dict[Path, str]:
    return {file.absolute(): Snapshot.take(file).version for file in files}


def diff_of(path: Path, before: str, after: str) -> str:
    lines = before.splitlines(), after.splitlines()
    return "\n".join(unified_diff(*lines, str(path), f"{path} (candidate)", lineterm=""))


def next_version(spec: PromptSpec) -> str:
    """The text of the file, with the last number of its version one higher."""
    old = spec.metadata.version
    new = _LAST_NUMBER.sub(lambda number: str(int(number[0]) + 1).zfill(len(number[0])), old)
    version = f"{old}.1" if new == old else new
    return dumps_spec(spec.replace(metadata=spec.metadata.replace(version=version)))


def event_for(attempt: Attempt) -> AttemptEvent:
    return AttemptEvent(
        agent=attempt.name,
        status="failed" if attempt.problems else "done",
        summary="; ".join(attempt.problems),
        attempt=attempt,
    )
