"""Loops that the compiler vectorises. Calls to BLAS cost more than these short vectors do."""

from armaspec.process.kernels.cache import inner, long_sum
from armaspec.types import Array


@long_sum
def dot(first: Array, second: Array, length: int) -> float:
    total = 0.0
    for t in range(length):
        total += first[t] * second[t]
    return total


@inner
def add_scaled(target: Array, factor: float, source: Array, length: int) -> None:
    for t in range(length):
        target[t] += factor * source[t]
