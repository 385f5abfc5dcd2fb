"""The contender with no model."""

from __future__ import annotations

from benchmarks.optimizers.contender import Arena, Winner
from benchmarks.optimizers.task import Output, Row
from prompt_better.cases import input_key
from prompt_better.render.nearest import NearestIndex


def copy_nearest(arena: Arena) -> Winner:
    train = arena.task.rows("train")
    index = NearestIndex([input_key(row["inputs"]) for row in train], [[] for _ in train])

    def answer(row: Row) -> Output:
        (nearest,) = index.nearest(input_key(row["inputs"]), 1, vote=0)
        return dict(train[nearest]["reference_output"])

    return Winner("the nearest case's answer", lambda: [*map(answer, arena.task.rows("test"))])
