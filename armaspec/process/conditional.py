"""Conditional distributions of a zero-mean series at σ = 1, with gaps and d-fold summing.

The d starting values have a flat prior, so the first d observed points tell nothing about the rest.
"""

from typing import NamedTuple

import numpy as np

from armaspec.process.arma import NO_VECTOR
from armaspec.process.kernels.kalman import colour, kalman_likelihood, kalman_predictions
from armaspec.types import Array


def start_columns(d: int, n: int) -> Array:
    """What differencing removes: polynomials of degree under d, one in each row."""
    return np.arange(n, dtype=float) ** np.arange(d)[:, None]


def with_start(series: Array, d: int) -> Array:
    return np.vstack([start_columns(d, len(series)), series]) if d else series[None]


def one_step(pacf: Array, p: int, d: int, series: Array) -> tuple[Array, Array]:
    """The mean and standard deviation at each time, given the observed past. NaN until d points are seen."""
    columns = with_start(series, d)
    predicted, variance = kalman_predictions(pacf, p, d, columns)
    spread = np.sqrt(variance)
    usable = ~np.isnan(series)
    # Learn each starting value from the past alone, by recursive least squares.
    for row in range(d):
        errors = (columns - predicted) / spread
        sums = np.cumsum(np.where(usable, errors * errors[row], 0), axis=1)
        sums = np.hstack([np.zeros((d + 1, 1)), sums[:, :-1]])
        information = np.where(sums[row] > 0, sums[row], np.nan)
        predicted = predicted + spread * errors[row] * sums / information
        spread = spread * np.sqrt(1 + errors[row] ** 2 / information)
        usable &= ~np.isnan(spread)
    return predicted[-1], spread


class Smoothed(NamedTuple):
    """With P the observed points' precision: P y, what `fill_gaps` needs, and on request P's diagonal."""

    weighted: Array
    pull: Array
    start: Array
    precision: Array


def smooth(pacf: Array, p: int, d: int, series: Array, with_precision: bool = False) -> Smoothed:
    q = len(pacf) - p
    out, factor = np.zeros((2 + with_precision, q + len(series))), np.zeros((d + 1, d + 1))
    kalman_likelihood(pacf, p, d, with_start(series, d), 0.0, NO_VECTOR, factor, out)
    precision = out[0, q:] ** 2 - 2 * out[2, q:] if with_precision else NO_VECTOR
    return Smoothed(-out[0, q:], out[1], -factor[-1, :d], precision)


def complete_precision(pacf: Array, p: int, d: int, n: int) -> Array:
    """P's diagonal without gaps. It is constant away from the ends, so a short series gives all of it."""
    half = 2 * len(pacf) - p + d + 24
    while True:
        ends = smooth(pacf, p, d, np.zeros(min(n, 2 * half)), with_precision=True).precision
        if len(ends) == n:
            return ends
        if np.ptp(ends[half - 8 - len(pacf) + p : half]) < 1e-11 * ends[half]:
            return np.concatenate([ends[:half], np.full(n - 2 * half, ends[half]), ends[half:]])
        half *= 3


def leave_one_out(pacf: Array, p: int, d: int, series: Array) -> tuple[Array, Array]:
    """The mean and standard deviation at each observed time, given all the other observed points."""
    gaps = np.isnan(series)
    smoothed = smooth(pacf, p, d, series, with_precision := bool(gaps.any()))
    precision = (
        np.where(gaps, np.nan, smoothed.precision)
        if with_precision
        else complete_precision(pacf, p, d, len(series))
    )
    return series - smoothed.weighted / precision, 1 / np.sqrt(precision)


def fill_gaps(pacf: Array, p: int, d: int, series: Array, rng: np.random.Generator) -> Array:
    """A joint draw of the whole series given its observed points: a free draw, corrected by smoothing."""
    noise = rng.standard_normal(len(pacf) - p + len(series))
    smoothed = smooth(pacf, p, d, series - colour(pacf, p, d, noise, NO_VECTOR))
    return colour(pacf, p, d, noise, smoothed.pull) + smoothed.start @ start_columns(d, len(series))


def replicate(pacf: Array, p: int, d: int, series: Array, rng: np.random.Generator) -> Array:
    """A fresh draw of the process. With differencing it passes through the first d observed points."""
    fresh = colour(pacf, p, d, rng.standard_normal(len(pacf) - p + len(series)), NO_VECTOR)
    if d:
        start, first = start_columns(d, len(series)), np.flatnonzero(~np.isnan(series))[:d]
        fresh += np.linalg.solve(start[:, first].T, series[first] - fresh[first]) @ start
    return fresh
