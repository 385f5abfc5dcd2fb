"""Weights as the characters that are stored."""

from __future__ import annotations

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prompt_better.spec.tables import LEVELS, UNIT, ZERO, Column, Weights

Floats = NDArray[np.floating[Any]]


def column_of(values: Floats, unit: int = UNIT) -> Column:
    scale = max(1, ceil(np.abs(values).max(initial=0) * unit / LEVELS))
    codes = np.rint(values * (unit / scale)) + ZERO
    return Column(scale=scale, levels=codes.astype(np.uint8).tobytes().decode())


def values_of(column: Column) -> Floats:
    codes = np.frombuffer(column.levels.encode(), np.uint8).astype(np.float32)
    return (codes - ZERO) * column.scale


def weights_of(bias: float, keys: Floats, pieces: Floats) -> Weights:
    return Weights(bias=round(bias * UNIT), keys=column_of(keys), pieces=column_of(pieces))
