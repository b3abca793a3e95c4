"""The whitening filter φ(B)/θ(B) on one row, its derivative, and how long it remembers."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Integers, Matrix, Vector

# An impulse response this small is below rounding error.
FORGOTTEN = 1e-15
# `divide` keeps this many of the latest results in registers.
NEAR_LAGS = 4


class Filter(NamedTuple):
    """φ as its Levinson table, and θ = 1 + Σ ma_k z^k.

    ``far_lags`` lists the k beyond `NEAR_LAGS` at which ma_k is not zero: a seasonal θ has few.
    """

    table: Matrix
    ma: Vector
    far_lags: Integers


class FilterBar(NamedTuple):
    """The derivatives for a `Filter`."""

    table: Matrix
    ma: Vector


@allocating
def list_far_lags(ma: Vector) -> Integers:
    """The ``far_lags`` of a `Filter`."""
    room = np.empty(len(ma), np.int64)
    count = 0
    for lag in range(NEAR_LAGS + 1, len(ma) + 1):
        if ma[lag - 1] != 0:
            room[count] = lag
            count += 1
    return room[:count]


@inner
def memory(ma: Vector, state: Vector, limit: int) -> int:
    """Steps until the impulse response of 1/θ has died away, up to ``limit``. ``state`` is q + 1 zeros."""
    state[0] = 1.0
    for steps in range(1, limit):
        response = state[0]
        size = 0.0
        for j in range(len(ma)):
            state[j] = state[j + 1] - ma[j] * response
            size += abs(state[j])
        if size < FORGOTTEN:
            return steps
    return limit


@inner
def divide(w: Vector, whitener: Filter, start: int, direction: int, count: int) -> None:
    """Divide by θ in place, for ``count`` entries from ``start``. The q entries before it must exist."""
    ma = whitener.ma
    q = len(ma)
    if q == 0:
        return
    ma1 = ma[0]
    ma2 = ma[1] if q > 1 else 0.0
    ma3 = ma[2] if q > 2 else 0.0
    ma4 = ma[3] if q > 3 else 0.0
    back1 = w[start - direction]
    back2 = w[start - min(2, q) * direction]
    back3 = w[start - min(3, q) * direction]
    back4 = w[start - min(4, q) * direction]
    for step in range(count):
        t = start + step * direction
        total = w[np.uintp(t)]
        for lag in whitener.far_lags:
            total -= ma[np.uintp(lag - 1)] * w[np.uintp(t - lag * direction)]
        total = total - ma4 * back4 - ma3 * back3 - ma2 * back2 - ma1 * back1
        back1, back2, back3, back4 = total, back1, back2, back3
        w[np.uintp(t)] = total


@inner
def early_error(w: Vector, table: Matrix, t: int) -> float:
    """The error of predicting w[t] from the t values before it, for t below p."""
    total = w[t]
    for j in range(t):
        total -= table[t, j] * w[t - 1 - j]
    return total


@inner
def whiten(w: Vector, out: Vector, length: int, whitener: Filter) -> None:
    """Divide ``w`` by θ in place, from entry q on, and put its standardised AR innovations in ``out``."""
    table = whitener.table
    p = len(table) - 1
    q = len(whitener.ma)
    divide(w, whitener, q, 1, length - q)
    for t in range(length):
        out[t] = w[t]
    for t in range(min(p, length)):
        out[t] = early_error(w, table, t) / np.sqrt(table[t, p])
    for j in range(p):
        add_scaled(out[p:], -table[p, j], w[p - 1 - j :], length - p)


@inner
def whiten_pullback(
    w: Vector, out_bar: Vector, w_bar: Vector, length: int, whitener: Filter, bar: FilterBar
) -> None:
    """Add to ``bar``, and set ``w_bar``, which needs q entries to spare, for the undivided row."""
    table = whitener.table
    p = len(table) - 1
    q = len(whitener.ma)
    for t in range(length):
        w_bar[t] = out_bar[t]
    for t in range(min(p, length)):
        scaled = out_bar[t] / np.sqrt(table[t, p])
        w_bar[t] = scaled
        for j in range(t):
            bar.table[t, j] -= scaled * w[t - 1 - j]
            w_bar[t - 1 - j] -= scaled * table[t, j]
        bar.table[t, p] -= scaled * early_error(w, table, t) / 2
    for j in range(p):
        bar.table[p, j] -= dot(out_bar[p:], w[p - 1 - j :], length - p)
        add_scaled(w_bar[p - 1 - j :], -table[p, j], out_bar[p:], length - p)
    fill(w_bar[length:], 0.0, q)
    divide(w_bar, whitener, length - 1, -1, length - q)
    for j in range(q):
        bar.ma[j] -= dot(w_bar[q:], w[q - 1 - j :], length - q)
