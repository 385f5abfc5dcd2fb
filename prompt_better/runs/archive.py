"""A stored run: gzipped JSON Lines with its summary, its sides, and blocks of cases."""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from prompt_better.errors import InputError
from prompt_better.files import validated
from prompt_better.runs.record import Conclusion, Row, Run, RunSummary
from prompt_better.scoring.evaluator import AGGREGATE, SIMILARITY, STRUCTURAL
from prompt_better.scoring.result import ACCURACY, EVALUATOR, FIELD, GRADE, CaseResult, SentMessage
from prompt_better.spec.values import to_text

MAX_UNPACKED_BYTES = 2 << 30
_CASES_IN_A_BLOCK = 500
_GZIP = 16 + zlib.MAX_WBITS


class _Block(BaseModel):
    turns: list[SentMessage]
    """Those that no earlier block has."""
    rows: list[Row]
    results: list[list[CaseResult]]
    sent: list[list[list[int]]]


def pack(run: Run) -> bytes:
    packer = zlib.compressobj(2, wbits=_GZIP)
    # Unlike Pydantic's, this encoder can spell half of a surrogate pair.
    lines = (f"{json.dumps(part, separators=(',', ':'))}\n".encode() for part in _parts(run))
    return b"".join([*map(packer.compress, lines), packer.flush()])


def _parts(run: Run) -> Iterator[Any]:
    yield run.summary.model_dump(mode="json")
    without_cases = {"__all__": {"results"}}
    yield run.model_dump(
        mode="json", exclude={"summary": True, "rows": True, "sides": without_cases}
    )
    numbers: dict[SentMessage, int] = {}
    for start in range(0, len(run.rows), _CASES_IN_A_BLOCK):
        block, known = slice(start, start + _CASES_IN_A_BLOCK), len(numbers)
        results = [side.results[block] for side in run.sides]
        sent = [
            [[numbers.setdefault(turn, len(numbers)) for turn in result.sent] for result in side]
            for side in results
        ]
        yield {
            "turns": [*islice(reversed(numbers), len(numbers) - known)][::-1],
            "rows": [_row(row) for row in run.rows[block]],
            "results": _results().dump_python(results, mode="json", exclude_none=True),
            "sent": sent,
        }


def _row(row: Row) -> dict[str, Any]:
    inputs = {name: to_text(value) for name, value in row.inputs.items() if value is not None}
    return {name: getattr(row, name) for name in Row.__slots__} | {"inputs": inputs}


@cache
def _results() -> TypeAdapter[list[list[CaseResult]]]:
    return TypeAdapter(list[list[CaseResult]])


def _summary(document: Any, path: Path) -> RunSummary:
    summary = validated(RunSummary, document, path)
    summary.conclusion = summary.conclusion or CONCLUSIONS_OF_VERSION_1.get(summary.verdict)
    return summary


def read_summary(path: Path) -> RunSummary:
    with _documents(path) as documents:
        return _summary(next(documents), path)


def read_run(path: Path) -> Run:
    with _documents(path) as documents:
        summary, head = _summary(next(documents), path), next(documents)
        if is_old := summary.format_version == 1:
            summary.format_version, head = 2, head_of_version_1(head, summary.kind)
        run = validated(Run, head | {"summary": summary}, path)
        turns: list[SentMessage] = []
        for document in documents:
            if is_old:
                document["results"] = [[*map(result_of_version_1, s)] for s in document["results"]]
            block = validated(_Block, document, path)
            turns += block.turns
            run.rows += block.rows
            for side, results, sent in zip(run.sides, block.results, block.sent, strict=True):
                for _, result, numbers in zip(block.rows, results, sent, strict=True):
                    result.sent = tuple(turns[number] for number in numbers)
                side.results += results
        if len(run.rows) != summary.count:
            raise EOFError
    return run


@contextmanager
def _documents(path: Path) -> Iterator[Iterator[Any]]:
    def each(file: gzip.GzipFile) -> Iterator[Any]:
        while line := file.readline(MAX_UNPACKED_BYTES + 1 - file.tell()):
            if file.tell() > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: over the limit of {MAX_UNPACKED_BYTES >> 30} GB.")
            yield json.loads(line)

    damage = (gzip.BadGzipFile, zlib.error, EOFError, StopIteration, RecursionError)
    try:
        with gzip.GzipFile(path) as file:
            yield each(file)
    except InputError:
        raise
    except (*damage, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path}: not a whole stored run. Those are the .jsonl.gz files in results/history."
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


Document = dict[str, Any]

CONCLUSIONS_OF_VERSION_1: dict[str | None, Conclusion] = {
    "improved": "better",
    "not proven": "maybe better",
    "no regression": "same",
    "no better": "maybe worse",
    "possibly worse": "maybe worse",
    "regressed": "worse",
    "incomplete": "incomplete",
}
_SCORES = {
    "accuracy": ACCURACY,
    "structural_score": STRUCTURAL,
    "similarity_score": SIMILARITY,
    "aggregate_score": AGGREGATE,
    "dspy_score": EVALUATOR,
    "teacher_score": GRADE,
}


def head_of_version_1(head: Document, kind: str) -> Document:
    sides = [
        side
        | side["evaluation"]
        | {
            "objective": {
                "plug_in": side["plug_in"],
                "judge": side["grader"] if "grade" in head["measure"] else None,
            },
            "field_names": list(side["evaluation"]["fields"]),
            "choice_names": list(side["evaluation"]["confusion"]),
            "conclusion": CONCLUSIONS_OF_VERSION_1.get(side["verdict"]),
        }
        for side in head["sides"]
    ]
    search = {"race": head["race"]} if kind == "optimize" else None
    return head | {"sides": sides, "baseline": head["guess"], "search": search}


def result_of_version_1(result: Document) -> Document:
    scores = {FIELD + name: value for name, value in result["field_scores"].items()}
    scores |= {name: result[key] for key, name in _SCORES.items() if key in result}
    return result | {
        "case_id": result["example_id"],
        "expected": result["reference_output"],
        "output": result.get("candidate_output"),
        "scores": scores | ({GRADE: None} if result["ungraded"] else {}),
        "reasons": {GRADE: reason} if (reason := result.get("teacher_rationale")) else None,
    }
