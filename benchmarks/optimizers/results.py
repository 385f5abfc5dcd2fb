"""Finished runs, one to a line. They hold scores and costs, and none of the tasks' data."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel

from benchmarks.optimizers.proxy import Cost

RESULTS = Path(__file__).with_name("results.jsonl")
STUDENT = "HuggingFaceTB/SmolLM2-360M-Instruct"


class Result(BaseModel):
    student: str
    server: str
    """Seconds can be compared only between runs on one server."""
    task: str
    contender: str
    seed: int
    winner: str
    search: Cost
    """The student's part in the whole command."""
    teacher: Cost
    test: Cost
    scores: list[float]
    guide_scores: list[float] | None = None

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.student, self.task, self.contender, self.seed


def read_results(path: Path) -> list[Result]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [Result.model_validate_json(line) for line in lines]


def append_result(path: Path, result: Result) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(result.model_dump_json() + "\n")
