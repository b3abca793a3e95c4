"""The products R = Π |λ − μ| and C = Π (1 − λμ) over AR roots λ and MA roots μ, without finding roots.

Both polynomials are given by the a of 1 − Σ a_k z^k, so the second is −ma.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.process.kernels.vectors import fill
from armaspec.types import Matrix, Vector

# Stands for a pivot of exactly zero: that is the wall itself, where a bridged density is still smooth.
ZERO_PIVOT = 1e-30


class LogResultants(NamedTuple):
    """log R and log C for each draw."""

    distance: Vector
    cross: Vector


@inner
def ma_column(row: int, power: int, q: int, reverse: bool) -> int:
    """Where the second polynomial's term of this power stands in one of its rows of the Sylvester matrix."""
    return row + q - power if reverse else row + power


@inner
def fill_sylvester(ar: Vector, minus_ma: Vector, reverse: bool, matrix: Matrix) -> None:
    """The Sylvester matrix, beside an identity matrix."""
    p = len(ar)
    q = len(minus_ma)
    for i in range(p + q):
        fill(matrix[i], 0.0, 2 * (p + q))
        matrix[i, p + q + i] = 1.0
    for i in range(q):
        matrix[i, i] = 1.0
        for j in range(p):
            matrix[i, i + 1 + j] = -ar[j]
    for i in range(p):
        matrix[q + i, ma_column(i, 0, q, reverse)] = 1.0
        for j in range(q):
            matrix[q + i, ma_column(i, j + 1, q, reverse)] = -minus_ma[j]


@inner
def invert(matrix: Matrix) -> float:
    """Gauss-Jordan elimination, which leaves the inverse in the right half. Returns |determinant|."""
    size = len(matrix)
    determinant = 1.0
    for i in range(size):
        best = i
        for j in range(i + 1, size):
            if abs(matrix[j, i]) > abs(matrix[best, i]):
                best = j
        pivot = matrix[best, i] if matrix[best, i] != 0 else ZERO_PIVOT
        determinant *= abs(pivot)
        for j in range(i + 1, 2 * size):
            matrix[best, j], matrix[i, j] = matrix[i, j], matrix[best, j] / pivot
        matrix[best, i] = matrix[i, i]
        for other in range(size):
            multiple = matrix[other, i]
            if other != i and multiple != 0:
                for j in range(i + 1, 2 * size):
                    matrix[other, np.uintp(j)] -= multiple * matrix[i, np.uintp(j)]
    return determinant


@inner
def log_resultant(ar: Vector, minus_ma: Vector, reverse: bool, matrix: Matrix, slopes: Vector) -> float:
    """log R, or with the second polynomial reversed log C. ``slopes`` receives the gradient.

    ``matrix`` is room of shape (p + q, 2(p + q)).
    """
    p = len(ar)
    q = len(minus_ma)
    fill_sylvester(ar, minus_ma, reverse, matrix)
    determinant = invert(matrix)
    fill(slopes, 0.0, p + q)
    for i in range(q):
        for j in range(p):
            slopes[j] -= matrix[i + 1 + j, p + q + i]
    for i in range(p):
        for j in range(q):
            slopes[p + j] -= matrix[ma_column(i, j + 1, q, reverse), p + 2 * q + i]
    return np.log(determinant)


@kernel
def log_resultants(ar: Matrix, minus_ma: Matrix) -> LogResultants:
    """For each row of coefficients."""
    size = ar.shape[1] + minus_ma.shape[1]
    matrix = np.zeros((size, 2 * size))
    slopes = np.zeros(size)
    logs = LogResultants(np.zeros(len(ar)), np.zeros(len(ar)))
    for draw in range(len(ar)):
        logs.distance[draw] = log_resultant(ar[draw], minus_ma[draw], False, matrix, slopes)
        logs.cross[draw] = log_resultant(ar[draw], minus_ma[draw], True, matrix, slopes)
    return logs
