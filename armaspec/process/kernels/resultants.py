"""The products R = Π |λ − μ| and C = Π (1 − λμ) over AR roots λ and MA roots μ, without finding roots."""

import numpy as np

from armaspec.process.kernels.cache import inner, kernel
from armaspec.types import Array


@inner
def log_resultant(phi: Array, theta: Array, reverse: bool, matrix: Array, slopes: Array) -> float:
    """log R, or with θ reversed log C, as a Sylvester determinant; ``slopes`` receives the gradient.

    ``phi`` is ar and ``theta`` is −ma. ``matrix`` is room for the Sylvester matrix beside its inverse.
    """
    p, q = len(phi), len(theta)
    size = p + q
    for i in range(size):
        for j in range(2 * size):
            matrix[i, j] = 0.0
        matrix[i, size + i] = 1.0
    for i in range(q):
        matrix[i, i] = 1.0
        for j in range(p):
            matrix[i, i + 1 + j] = -phi[j]
    first, step = (q, -1) if reverse else (0, 1)
    for i in range(p):
        matrix[q + i, i + first] = 1.0
        for j in range(q):
            matrix[q + i, i + first + step * (j + 1)] = -theta[j]

    determinant = 1.0
    for i in range(size):
        best = i
        for j in range(i + 1, size):
            if abs(matrix[j, i]) > abs(matrix[best, i]):
                best = j
        # An exact zero is the wall itself, where a bridged density is still finite and smooth.
        pivot = matrix[best, i] if matrix[best, i] != 0 else 1e-30
        determinant *= abs(pivot)
        for j in range(i + 1, 2 * size):
            matrix[best, j], matrix[i, j] = matrix[i, j], matrix[best, j] / pivot
        matrix[best, i] = matrix[i, i]
        for other in range(size):
            multiple = matrix[other, i]
            if other != i and multiple != 0:
                for j in range(i + 1, 2 * size):
                    matrix[other, np.uintp(j)] -= multiple * matrix[i, np.uintp(j)]

    for j in range(p):
        slopes[j] = 0.0
        for i in range(q):
            slopes[j] -= matrix[i + 1 + j, size + i]
    for j in range(q):
        slopes[p + j] = 0.0
        for i in range(p):
            slopes[p + j] -= matrix[i + first + step * (j + 1), size + q + i]
    return np.log(determinant)


@kernel
def log_resultants(ar: Array, minus_ma: Array) -> Array:
    """log R and log C, in two rows, for each row of coefficients."""
    size = ar.shape[1] + minus_ma.shape[1]
    matrix, slopes, logs = np.zeros((size, 2 * size)), np.zeros(size), np.zeros((2, len(ar)))
    for draw in range(len(ar)):
        for which in range(2):
            logs[which, draw] = log_resultant(ar[draw], minus_ma[draw], which == 1, matrix, slopes)
    return logs
