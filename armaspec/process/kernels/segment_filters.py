"""The products of one group of segments, by filtering every point. `process.segments.groups` names the arrays.

Each kernel fills the group's part of ``log_det``, ``own`` and ``crossed``, and adds to ``shared``.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.process.kernels.filters import Filter, list_far_lags, memory, whiten
from armaspec.process.kernels.ladder import MAX_PACF, climb, ladder_of
from armaspec.process.kernels.levinson import levinson
from armaspec.process.kernels.presample import fill_presample, presample_room, remove_presample
from armaspec.process.kernels.vectors import add_scaled, dot, fill
from armaspec.types import Array, Matrix


class Place(NamedTuple):
    """A group's number, and that of its first member."""

    group: int
    member: int


@inner
def fill_products(first: Matrix, second: Matrix, products: Matrix) -> None:
    """Add each row of ``first`` times each row of ``second``."""
    for a in range(len(first)):
        for b in range(len(second)):
            products[a, b] += dot(first[a], second[b], first.shape[1])


@kernel
def whitened_products(
    ar_pacf: Matrix, ma: Matrix, own: Matrix, shared: Array, place: Place, products: tuple[Array, ...]
) -> None:
    """For ARMA draws, and segments without gaps."""
    log_det, own_products, crossed, shared_products = products
    p = ar_pacf.shape[1]
    q = ma.shape[1]
    members, columns, n = shared.shape
    length = q + n
    room = np.empty(length)
    slopes = np.empty(q)
    white_own = np.empty((len(own), length))
    white = np.empty((columns, length))
    for draw in range(len(ma)):
        whitener = Filter(np.zeros((p + 1, p + 1)), ma[draw], list_far_lags(ma[draw]))
        levinson(ar_pacf[draw], whitener.table)
        presample = presample_room(p, q, 0, q + min(n, memory(ma[draw], np.zeros(q + 1), n) + p + q))
        total = -2 * fill_presample(whitener, presample)
        for t in range(min(p, length)):
            total += np.log(whitener.table[t, p])
        log_det[draw, place.group] = total
        for member in range(-1, members):
            source, rows = (own, white_own) if member < 0 else (shared[member], white)
            for a in range(len(source)):
                fill(room, 0.0, length)
                add_scaled(room[q:], 1.0, source[a], n)
                whiten(room, rows[a], length, whitener)
                remove_presample(presample, rows[a], slopes)
            if member < 0:
                fill_products(white_own, white_own, own_products[draw, place.group])
            else:
                fill_products(white_own, white, crossed[draw, place.member + member])
                fill_products(white, white, shared_products[draw])


@kernel
def predicted_products(
    autocovariance: Matrix, rows: Matrix, gaps: int, place: Place, products: tuple[Array, ...]
) -> None:
    """For any process, by predicting each point from all before it, at a cost of the length squared.

    ``rows`` are a regressor for each of the ``gaps``, the own regressors, and each member's shared columns,
    all reversed in time.
    """
    log_det, own_products, crossed, shared_products = products
    count, n = rows.shape
    _, _, size, columns = crossed.shape
    white = np.empty((count, n))
    pacf = np.zeros(n)
    for draw in range(len(autocovariance)):
        ladder = ladder_of(n, np.ones(1))
        mirrored = autocovariance[draw, :n][::-1].copy()
        variance = mirrored[-1]
        total = 0.0
        for t in range(n):
            if t:
                last = dot(ladder.forward, mirrored[n - 1 - t :], t) / variance
                pacf[t - 1] = last = min(max(last, -MAX_PACF), MAX_PACF)
                # No finite past predicts better than the whole past, whatever rounding says.
                variance = max(variance * (1 - last) * (1 + last), 1.0)
                climb(ladder, t, pacf)
            total += np.log(variance)
            scale = 1 / np.sqrt(variance)
            for row in range(count):
                white[row, t] = scale * dot(ladder.forward, rows[row, n - 1 - t :], t + 1)
        for gap in range(gaps):
            pivot = dot(white[gap], white[gap], n)
            total += np.log(pivot)
            for row in range(gap + 1, count):
                add_scaled(white[row], -dot(white[gap], white[row], n) / pivot, white[gap], n)
        log_det[draw, place.group] = total
        white_own = white[gaps : gaps + size]
        fill_products(white_own, white_own, own_products[draw, place.group])
        for member in range((count - gaps - size) // columns):
            white_shared = white[gaps + size + member * columns :][:columns]
            fill_products(white_own, white_shared, crossed[draw, place.member + member])
            fill_products(white_shared, white_shared, shared_products[draw])
