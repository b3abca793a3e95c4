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
def whiten(w: Array, out: Array, length: int, table: Array, theta: Array) -> None:
    """Divide ``w`` by θ in place, from entry q on, and put its standardised AR innovations in ``out``."""
    p, q = len(table) - 1, len(theta)
    if q > 0:
        first, latest = theta[0], w[q - 1]
        for t in range(q, length):
            total = w[t]
            for j in range(1, q):
                total += theta[j] * w[np.uintp(t - 1 - j)]
            latest = total + first * latest
            w[t] = latest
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
    """Add to ``table_bar`` and ``theta_bar``, and set ``w_bar`` to the derivative for the undivided row."""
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
        first, latest = theta[0], 0.0
        for t in range(length - 1, q - 1, -1):
            total = w_bar[np.uintp(t)]
            for j in range(1, min(q, length - t - 1)):
                total += theta[j] * w_bar[np.uintp(t + 1 + j)]
            latest = total + first * latest
            w_bar[np.uintp(t)] = latest
        for j in range(q):
            theta_bar[j] += dot(w_bar[q:], w[q - 1 - j :], length - q)
