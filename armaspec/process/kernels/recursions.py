"""Linear filters on a batch of rows. A filter's weights run from lag 0."""

import numpy as np

from armaspec.compiled.caching import kernel
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# Responses that die away stop here, before they reach the slow subnormal numbers.
VANISHED = 1e-100
# A response this small changes a likelihood by no more than rounding does.
FORGOTTEN = 1e-14


@kernel
def convolve_rows(filters: Array, values: Array) -> Array:
    """The whole convolution of each row with its own filter."""
    length = values.shape[1]
    out = np.zeros((len(values), length + filters.shape[1] - 1))
    for row in range(len(values)):
        for lag in range(filters.shape[1]):
            add_scaled(out[row, lag:], filters[row, lag], values[row], length)
    return out


@kernel
def divide_rows(filters: Array, values: Array, start: int) -> None:
    """Undo each row's filter, whose first weight is 1, in place. Entries before ``start`` are the past."""
    order = filters.shape[1] - 1
    oldest_first = np.empty(order)
    for row in range(len(values)):
        for j in range(order):
            oldest_first[j] = filters[row, order - j]
        for t in range(start, values.shape[1]):
            reach = min(t, order)
            value = values[row, t] - dot(oldest_first[order - reach :], values[row, t - reach :], reach)
            values[row, t] = 0.0 if abs(value) < VANISHED else value


@kernel
def inverse_memories(ma: Array, limit: int) -> Array:
    """For each row, the steps until the impulse response of 1/θ has died away, and ``limit`` at most."""
    q = ma.shape[1]
    memories = np.full(len(ma), limit)
    newest_first = np.zeros(limit + q + 1)
    for row in range(len(ma)):
        newest_first[limit] = 1.0
        last_felt = 0
        for t in range(1, limit + 1):
            value = -dot(ma[row], newest_first[limit - t + 1 :], q)
            newest_first[limit - t] = value
            if abs(value) > FORGOTTEN:
                last_felt = t
            if t - last_felt > q:
                memories[row] = last_felt
                break
    return memories
