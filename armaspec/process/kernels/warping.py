"""The all-pass delay D = (z − λ)/(1 − λz), applied again and again."""

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.process.kernels.recursions import VANISHED
from armaspec.types import Matrix, Vector


@inner
def delay(source: Vector, warp: float, target: Vector) -> None:
    """Set ``target``, which may be ``source``, to D source, from a start of zeros."""
    previous_in = 0.0
    previous_out = 0.0
    for t in range(len(source)):
        current = source[t]
        previous_out = warp * previous_out + (previous_in - warp * current + VANISHED)
        previous_in = current
        target[t] = previous_out


@kernel
def delay_rows(values: Matrix, warp: float) -> Matrix:
    """D times each row."""
    delayed = np.empty(values.shape)
    for row in range(len(values)):
        delay(values[row], warp, delayed[row])
    return delayed


@kernel
def discounted_sums(rows: Matrix, warp: float) -> None:
    """Replace each entry x[t] by Σ λ^i x[t + i]."""
    for row in rows:
        for t in range(len(row) - 2, -1, -1):
            row[t] += warp * row[t + 1]
