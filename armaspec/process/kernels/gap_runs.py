"""The corrections of `gap_corrections` for runs of gaps that lie far from all others and from the ends.

The G of such a run is a Toeplitz matrix, whose Cholesky factor Schur's algorithm gives column by column, in
the time that the general method takes for one of them.
"""

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Array, Integers, Matrix, Vector

# A smaller rotation changes no digit, and its products would soon be subnormal, which is slow.
MIN_ROTATION = 1e-30


@inner
def rotate(column: Vector, remainder: Vector, length: int) -> bool:
    """Make the factor's next column, by the hyperbolic rotation that clears ``remainder[0]``."""
    ratio = remainder[0] / column[0]
    if not abs(ratio) < 1:
        return False
    if abs(ratio) > MIN_ROTATION:
        shrink = np.sqrt((1 - ratio) * (1 + ratio))
        stretch = 1 / shrink
        # This mixed form of the rotation is as stable as Cholesky's method.
        for t in range(length):
            column[t] = (column[t] - ratio * remainder[t]) * stretch
            remainder[t] = shrink * remainder[t] - ratio * column[t]
    return True


@inner
def solve_run(
    band: Vector, rows: Matrix, start: int, length: int, column: Vector, remainder: Vector
) -> float:
    """Multiply a stretch of each row by L⁻¹, where G = LL' starts with ``band``. Returns log|G|, or NaN."""
    width = min(len(band), length)
    fill(column, 0.0, width)
    fill(remainder, 0.0, length)
    add_scaled(column, 1 / np.sqrt(band[0]), band, width)
    add_scaled(remainder, 1.0, column, width)
    log_determinant = 0.0
    for j in range(length):
        left = min(width, length - j)
        if j and not rotate(column, remainder[j:], left):
            return np.nan
        log_determinant += 2 * np.log(column[0])
        for row in range(len(rows)):
            rows[row, start + j] /= column[0]
            add_scaled(rows[row, start + j + 1 :], -rows[row, start + j], column[1:], left - 1)
    return log_determinant


@kernel
def run_corrections(
    bands: Matrix, lengths: Integers, pulls: Array, max_condition: float
) -> tuple[Vector, Array]:
    """For each draw, ``bands`` is the first column of every run's G, and ``pulls`` is B (column, gap)."""
    draws, count, gaps = pulls.shape
    log_dets = np.zeros(draws)
    grams = np.zeros((draws, count, count))
    rows = np.empty((count + 1, gaps))
    room = np.empty((2, gaps))
    # As in `level_variance`, a row of ones measures the condition.
    probe = rows[count]
    for draw in range(draws):
        for a in range(count):
            fill(rows[a], 0.0, gaps)
            add_scaled(rows[a], 1.0, pulls[draw, a], gaps)
        fill(probe, 1.0, gaps)
        start = 0
        for length in lengths:
            log_dets[draw] += solve_run(bands[draw], rows, start, length, room[0], room[1])
            start += length
        if not bands[draw, 0] * dot(probe, probe, gaps) / gaps <= max_condition:
            log_dets[draw] = np.nan
        for a in range(count):
            for b in range(a + 1):
                grams[draw, a, b] = grams[draw, b, a] = dot(rows[a], rows[b], gaps)
    return log_dets, grams
