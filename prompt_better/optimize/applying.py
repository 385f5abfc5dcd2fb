"""Putting a search's winner in place of the prompt, some time after the search."""

from __future__ import annotations

from pathlib import Path

from prompt_better.errors import InputError
from prompt_better.optimize.record import OptimizeReport
from prompt_better.spec.snapshot import Snapshot


def obstacle(report: OptimizeReport) -> str | None:
    """Why the winner should not be applied, if it should not."""
    if report.comparison is None or report.comparison.difference <= 0:
        return "the new prompt did not score higher on the sealed cases"
    if not report.teacher_evaluation or not report.teacher_evaluation.is_complete:
        return "some sealed cases could not be asked or graded"
    return None


def apply_winner(report: OptimizeReport, original: Snapshot, winner: bytes) -> Path:
    """`original` is the file as the search found it. Gives the backup."""
    if reason := obstacle(report):
        raise InputError(f"Not applied: {reason}.")
    backup = original.replace(winner, backup=True)
    assert backup
    return backup
