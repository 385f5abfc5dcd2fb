"""A run as gzipped JSON Lines: its summary, the rest but for the cases, then blocks of cases.

The history stores these bytes, and the page carries them. Each distinct message is written once,
and a request is a list of their numbers.
"""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from prompt_better.errors import InputError
from prompt_better.evaluate.record import EvaluationResult, Turn
from prompt_better.files import validated
from prompt_better.report.run import Row, Run, RunSummary
from prompt_better.spec.values import to_text

MAX_UNPACKED_BYTES = 2 << 30
_CASES_IN_A_BLOCK = 500
_GZIP = 16 + zlib.MAX_WBITS


class _Block(BaseModel):
    turns: list[Turn]
    """Those that no earlier block has."""
    rows: list[Row]
    results: list[list[EvaluationResult]]
    sent: list[list[list[int]]]


def pack(run: Run) -> bytes:
    packer = zlib.compressobj(2, wbits=_GZIP)
    # Unlike Pydantic's, this encoder can spell half of a surrogate pair.
    lines = (f"{json.dumps(part, separators=(',', ':'))}\n".encode() for part in _parts(run))
    return b"".join([*map(packer.compress, lines), packer.flush()])


def _parts(run: Run) -> Iterator[Any]:
    yield run.summary.model_dump(mode="json")
    without_cases = {"__all__": {"evaluation": {"evaluations"}}}
    yield run.model_dump(
        mode="json", exclude={"summary": True, "rows": True, "sides": without_cases}
    )
    numbers: dict[Turn, int] = {}
    for start in range(0, len(run.rows), _CASES_IN_A_BLOCK):
        block, known = slice(start, start + _CASES_IN_A_BLOCK), len(numbers)
        results = [side.evaluation.evaluations[block] for side in run.sides]
        sent = [
            [[numbers.setdefault(turn, len(numbers)) for turn in result.sent] for result in side]
            for side in results
        ]
        yield {
            "turns": [*islice(reversed(numbers), len(numbers) - known)][::-1],
            "rows": [_row(row) for row in run.rows[block]],
            "results": to_jsonable_python(results, exclude_none=True, inf_nan_mode="strings"),
            "sent": sent,
        }


def _row(row: Row) -> dict[str, Any]:
    inputs = {name: to_text(value) for name, value in row.inputs.items() if value is not None}
    return {name: getattr(row, name) for name in Row.__slots__} | {"inputs": inputs}


def read_summary(path: Path) -> RunSummary:
    with _documents(path) as documents:
        return validated(RunSummary, next(documents), path)


def read_run(path: Path) -> Run:
    with _documents(path) as documents:
        summary, head = validated(RunSummary, next(documents), path), next(documents)
        for side in head["sides"]:
            side["evaluation"]["evaluations"] = []
        run = validated(Run, head | {"summary": summary}, path)
        turns: list[Turn] = []
        for document in documents:
            block = validated(_Block, document, path)
            turns += block.turns
            run.rows += block.rows
            for side, results, sent in zip(run.sides, block.results, block.sent, strict=True):
                for _, result, numbers in zip(block.rows, results, sent, strict=True):
                    result.sent = tuple(turns[number] for number in numbers)
                side.evaluation.evaluations += results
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
