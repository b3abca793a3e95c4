"""The products of one group of segments, by filtering every point.

Each kernel fills the group's part of the `process.segments.Products`, and adds to those that are shared.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.process.kernels.ladder import MAX_PACF, Ladder, climb, ladder_of
from armaspec.process.kernels.rows import filter_for, whiten_rows
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array, Matrix, Vector


class Place(NamedTuple):
    """A group's number, and that of its first member."""

    group: int
    member: int


@inner
def add_products(first: Matrix, second: Matrix, products: Matrix) -> None:
    """Add each row of ``first`` times each row of ``second``."""
    for a in range(len(first)):
        for b in range(len(second)):
            products[a, b] += dot(first[a], second[b], first.shape[1])


@inner
def add_group(white: Matrix, place: Place, draw: int, products: tuple[Array, ...]) -> None:
    """From the whitened own regressors, and then each member's shared columns."""
    _, own, crossed, shared = products
    _, _, size, columns = crossed.shape
    add_products(white[:size], white[:size], own[draw, place.group])
    for member in range((len(white) - size) // columns):
        rows = white[size + member * columns :][:columns]
        add_products(white[:size], rows, crossed[draw, place.member + member])
        add_products(rows, rows, shared[draw])


@kernel
def whitened_products(
    ar_pacf: Matrix, ma: Matrix, rows: Matrix, place: Place, products: tuple[Array, ...]
) -> None:
    """For ARMA draws, and the `Group.rows` of segments without gaps."""
    log_det = products[0]
    for draw in range(len(ma)):
        found = whiten_rows(filter_for(ar_pacf[draw], ma[draw]), rows)
        log_det[draw, place.group] = found.log_det
        add_group(found.white, place, draw, products)


@inner
def next_predictor(ladder: Ladder, order: int, mirrored: Vector, variance: float, pacf: Vector) -> float:
    """Levinson's step up to this order, for autocovariances that end at lag 0. Returns the new variance."""
    if order == 0:
        return variance
    last = dot(ladder.forward, mirrored[len(mirrored) - 1 - order :], order) / variance
    pacf[order - 1] = last = min(max(last, -MAX_PACF), MAX_PACF)
    climb(ladder, order, pacf)
    # No finite past predicts better than the whole past, whatever rounding says.
    return max(variance * (1 - last) * (1 + last), 1.0)


@kernel
def longest_predictors(autocovariance: Matrix) -> tuple[Matrix, Vector]:
    """A stretch is exactly an autoregression on all the rest of itself: its whitening weights, and log|Σ|."""
    draws, n = autocovariance.shape
    weights = np.zeros((draws, n))
    log_dets = np.zeros(draws)
    pacf = np.zeros(n)
    for draw in range(draws):
        ladder = ladder_of(n, np.ones(1))
        mirrored = autocovariance[draw, ::-1].copy()
        variance = mirrored[-1]
        for t in range(n):
            variance = next_predictor(ladder, t, mirrored, variance, pacf)
            log_dets[draw] += np.log(variance)
        add_scaled(weights[draw], 1 / np.sqrt(variance), ladder.forward, n)
    return weights, log_dets


@kernel
def predicted_products(
    autocovariance: Matrix, rows: Matrix, gaps: int, place: Place, products: tuple[Array, ...]
) -> None:
    """For any process, by predicting each point from all before it, at a cost of the length squared.

    ``rows`` are a regressor for each of the ``gaps``, the own regressors, and each member's shared columns,
    all reversed in time.
    """
    log_det = products[0]
    count, n = rows.shape
    white = np.empty((count, n))
    pacf = np.zeros(n)
    for draw in range(len(autocovariance)):
        ladder = ladder_of(n, np.ones(1))
        mirrored = autocovariance[draw, :n][::-1].copy()
        variance = mirrored[-1]
        total = 0.0
        for t in range(n):
            variance = next_predictor(ladder, t, mirrored, variance, pacf)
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
        add_group(white[gaps:], place, draw, products)
