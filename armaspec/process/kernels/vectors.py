"""Loops that the compiler vectorises. Calls to BLAS cost more than these short vectors do."""

import numpy as np

from armaspec.compiled.caching import inner, long_sum
from armaspec.types import Matrix, Vector


@long_sum
def dot(first: Vector, second: Vector, length: int) -> float:
    """Over the first ``length`` entries."""
    total = 0.0
    for t in range(length):
        total += first[t] * second[t]
    return total


@inner
def add_scaled(target: Vector, multiple: float, source: Vector, length: int) -> None:
    """Over the first ``length`` entries."""
    for t in range(length):
        target[t] += multiple * source[t]


@inner
def add_rows(target: Vector, weights: Vector, rows: Matrix) -> None:
    """target += weights @ rows."""
    for i in range(len(rows)):
        add_scaled(target, weights[i], rows[i], rows.shape[1])


@inner
def add_dots(target: Vector, rows: Matrix, vector: Vector) -> None:
    """target += rows @ vector."""
    for i in range(len(rows)):
        target[i] += dot(rows[i], vector, rows.shape[1])


@inner
def fill(target: Vector, value: float, length: int) -> None:
    """Over the first ``length`` entries."""
    for t in range(length):
        target[t] = value


@inner
def add_four(target: Vector, weights: tuple[float, ...], source: Vector, length: int) -> None:
    """target[t] += Σ weights[j] source[t + j]. Four terms at once spare three trips through ``target``."""
    a, b, c, d = weights
    for t in range(length):
        target[t] += (
            a * source[t]
            + b * source[np.uintp(t + 1)]
            + c * source[np.uintp(t + 2)]
            + d * source[np.uintp(t + 3)]
        )


@inner
def add_correlation(target: Vector, source: Vector, weights: Vector, length: int) -> None:
    """target[t] += Σ weights[j] source[t + j], over t + j < length."""
    blocked = length - length % 4
    for j in range(0, blocked, 4):
        a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        whole = length - j - 3
        add_four(target, (a, b, c, d), source[j:], whole)
        target[whole] += a * source[length - 3] + b * source[length - 2] + c * source[length - 1]
        target[whole + 1] += a * source[length - 2] + b * source[length - 1]
        target[whole + 2] += a * source[length - 1]
    for j in range(blocked, length):
        for t in range(length - j):
            target[t] += weights[j] * source[t + j]


@inner
def add_convolution(target: Vector, source: Vector, weights: Vector, length: int) -> None:
    """target[t + j] += weights[j] source[t], over t + j < length."""
    blocked = length - length % 4
    for j in range(0, blocked, 4):
        a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        target[j] += a * source[0]
        target[j + 1] += a * source[1] + b * source[0]
        target[j + 2] += a * source[2] + b * source[1] + c * source[0]
        add_four(target[j + 3 :], (d, c, b, a), source, length - j - 3)
    for j in range(blocked, length):
        for t in range(length - j):
            target[t + j] += weights[j] * source[t]
