"""The filter φ(B)/θ(B) on one row, its derivative, and how long it remembers."""

import numpy as np

from armaspec.process.kernels.cache import inner
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

FORGOTTEN = 1e-15


@inner
def memory(theta: Array, state: Array, limit: int) -> int:
    """Steps until the impulse response of 1/θ has died away. ``theta`` is −ma; ``state`` is q + 1 zeros."""
    state[0] = 1.0
    for steps in range(1, limit):
        response, size = state[0], 0.0
        for j in range(len(theta)):
            state[j] = state[j + 1] + theta[j] * response
            size += abs(state[j])
        if size < FORGOTTEN:
            return steps
    return limit


@inner
def divide(w: Array, theta: Array, start: int, step: int, count: int) -> None:
    """Divide by θ in place, for ``count`` entries from ``start``, in the direction ``step``.

    The q entries before ``start`` must exist. The latest four results stay in registers.
    """
    q = len(theta)
    a, b, c, d = theta[0], theta[1] if q > 1 else 0.0, theta[2] if q > 2 else 0.0, theta[3] if q > 3 else 0.0
    first, second = w[start - step], w[start - min(2, q) * step]
    third, fourth = w[start - min(3, q) * step], w[start - min(4, q) * step]
    for i in range(count):
        t = start + i * step
        total = w[np.uintp(t)]
        for j in range(4, q):
            total += theta[j] * w[np.uintp(t - (j + 1) * step)]
        total = total + d * fourth + c * third + b * second + a * first
        first, second, third, fourth = total, first, second, third
        w[np.uintp(t)] = total


@inner
def whiten(w: Array, out: Array, length: int, table: Array, theta: Array) -> None:
    """Divide ``w`` by θ in place, from entry q on, and put its standardised AR innovations in ``out``."""
    p, q = len(table) - 1, len(theta)
    if q > 0:
        divide(w, theta, q, 1, length - q)
    for t in range(length):
        out[t] = w[t]
    for t in range(min(p, length)):
        total = w[t]
        for j in range(t):
            total -= table[t, j] * w[t - 1 - j]
        out[t] = total / np.sqrt(table[t, p])
    for j in range(p):
        add_scaled(out[p:], -table[p, j], w[p - 1 - j :], length - p)


@inner
def whiten_pullback(
    w: Array,
    out_bar: Array,
    w_bar: Array,
    length: int,
    table: Array,
    theta: Array,
    table_bar: Array,
    theta_bar: Array,
) -> None:
    """Add to ``table_bar`` and ``theta_bar``, and set ``w_bar`` to the derivative for the undivided row.

    ``w_bar`` needs q entries to spare.
    """
    p, q = len(table) - 1, len(theta)
    for t in range(length):
        w_bar[t] = out_bar[t]
    for t in range(min(p, length)):
        scaled = out_bar[t] / np.sqrt(table[t, p])
        w_bar[t] = scaled
        total = w[t]
        for j in range(t):
            total -= table[t, j] * w[t - 1 - j]
            table_bar[t, j] -= scaled * w[t - 1 - j]
            w_bar[t - 1 - j] -= scaled * table[t, j]
        table_bar[t, p] -= scaled * total / 2
    for j in range(p):
        table_bar[p, j] -= dot(out_bar[p:], w[p - 1 - j :], length - p)
        add_scaled(w_bar[p - 1 - j :], -table[p, j], out_bar[p:], length - p)
    if q > 0:
        for j in range(q):
            w_bar[length + j] = 0.0
        divide(w_bar, theta, length - 1, -1, length - q)
        for j in range(q):
            theta_bar[j] += dot(w_bar[q:], w[q - 1 - j :], length - q)
