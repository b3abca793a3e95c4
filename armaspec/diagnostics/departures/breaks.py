"""A step or a trend in the level of the series.

A fit absorbs a step as slow wandering, so its innovations hardly show one. The slowest cosines of the series
are therefore fitted anew, with and without a step, each time with the best of many noise spectra.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft

from armaspec.types import Array

MIN_POINTS = 20
# Nearly all that a step or a trend adds lies in this many cosines.
COSINES = 128
# Means of blocks stand in for a longer series. With 16 times as many as cosines, they alias next to nothing.
MAX_BLOCKS = 2048
# Nearer to an end than this share of the record, a step cannot be told from an outlier or a transient.
MIN_PART = 0.05
# Twice the log likelihood ratio. Stationary series pass it 1 to 10 times in 1,000, the most near a unit root.
MIN_DEVIANCE = 18.5
# The degrees of freedom of tails as heavy as those of everyday records.
SHOCK_DOF = 4
# A trend has no date to choose, and is as rare from here on.
MIN_TREND_DEVIANCE = 11.5
# A break matters if it holds this share of the variance.
MIN_SHARE = 0.04
# n(1 − ar) about a trend. A random walk stays under this nine times in ten, and needs a difference instead.
MIN_RETURNS = 18
# The corners of the noise spectra, in cosines, and the exponents of the power laws among them.
CORNERS = np.geomspace(0.4, 4 * COSINES, 11)
EXPONENTS = np.array([0.5, 1.0, 1.5, 3.0, 4.0])


class Break(NamedTuple):
    """From ``position`` on the level is higher by ``size``. Without a position it rises by that in all."""

    position: int | None
    size: float


def noise_spectra(omega: Array, fitted: Array) -> Array:
    """Of shape (spectrum, cosine): ARMA(1,1), AR(2), power laws, and the fit's with a level low end."""
    chord = np.sin(omega / 2) / np.sin(omega[0] / 2)
    first_order = chord**2 + CORNERS[:, None] ** 2
    ratios = (first_order[:, None] / first_order).reshape(-1, len(omega))
    cuts = np.unique(np.minimum(CORNERS.astype(int), len(omega) - 1))
    levelled = fitted[np.maximum(np.arange(len(omega)), cuts[:, None])]
    return np.vstack([ratios, first_order**-2, chord ** -EXPONENTS[:, None], levelled])


class Gains(NamedTuple):
    """For each pattern: twice its log likelihood ratio, and its coefficient."""

    deviance: Array
    size: Array


def pattern_gains(data: Array, patterns: Array, spectra: Array, nuisance: Array | None) -> Gains:
    """Of each row of ``patterns``, by weighted least squares under each of the spectra."""
    weights = 1 / spectra
    squares = (weights @ data**2)[:, None]
    scores = (weights * data) @ patterns.T
    norms = weights @ patterns.T**2
    if nuisance is not None:
        weighted = weights * nuisance / np.sqrt(weights @ nuisance**2)[:, None]
        along_data = (weighted @ data)[:, None]
        along_patterns = weighted @ patterns.T
        squares = squares - along_data**2
        scores -= along_data * along_patterns
        norms -= along_patterns**2
    log_determinants = np.log(spectra).sum(axis=1, keepdims=True)

    def misfit(left: Array) -> Array:
        return len(data) * np.log(np.maximum(left, 1e-300)) + log_determinants

    with_pattern = misfit(squares - scores**2 / norms)
    best = with_pattern.argmin(axis=0)
    columns = np.arange(len(patterns))
    return Gains(misfit(squares).min() - with_pattern[best, columns], (scores / norms)[best, columns])


def sharpened(series: Array, position: int, size: float) -> int:
    """The cosines date a step only roughly. This is the least-squares date near theirs."""
    reach = 4 * len(series) // COSINES
    first = max(0, position - reach)
    nearby = series[first : position + reach]
    middle = (series[first:position].mean() + series[position : position + reach].mean()) / 2
    return first + 1 + int(np.argmin(np.cumsum(np.sign(size) * (nearby - middle))[:-1]))


def owed_to_one_shock(errors: Array, position: int) -> float:
    """The part of a step's deviance that heavy tails would explain.

    In a persistent series one large innovation looks like a step, and the normal law finds it all but
    impossible. So the largest innovation at the step counts for no more than Student's law makes of it.
    """
    count = np.count_nonzero(~np.isnan(errors))
    squares = np.nan_to_num(errors) ** 2
    reach = 1 + len(errors) // COSINES
    largest = squares[max(0, position - reach) : position + reach + 1].max()
    if not 0 < largest < squares.sum():
        return 0.0
    ratio = largest / (squares.sum() - largest)
    normal = count * np.log1p(ratio)
    student = (SHOCK_DOF + 1) * np.log1p(count * ratio / (SHOCK_DOF - 2))
    # The cosines see only their share of a shock.
    return float(max(0.0, normal - student) * min(1, COSINES / len(errors)))


def level_break(
    series: Array,
    errors: Array,
    gain: Callable[[Array], Array],
    *,
    has_trend: bool,
    tests: int,
    clustering: float,
) -> Break | None:
    """In a series without gaps, one of ``tests`` segments. ``errors`` are its innovations, or NaN.

    ``gain`` is the fit's, by angular frequency, and ``clustering`` is that of `Widening`.
    """
    if len(series) < MIN_POINTS or not np.ptp(series) > 0:
        return None
    block = -(-len(series) // MAX_BLOCKS)
    count = len(series) // block
    means = series[: count * block].reshape(count, block).mean(axis=1)
    kept = slice(1, min(count, COSINES + 1))
    data = fft.dct(means)[kept]
    omega = np.pi * np.arange(count)[kept] / count
    spectra = noise_spectra(omega, gain(omega / block))

    def needed(deviance: float) -> float:
        return (deviance + 2 * np.log(tests)) * clustering

    shares = np.linspace(MIN_PART, 1 - MIN_PART, 2 * COSINES)
    positions = np.unique(np.clip(np.round(shares * count), 2, count - 2))
    steps = -np.sin(positions[:, None] * omega) / np.sin(omega / 2)
    ramp = fft.dct(np.arange(count) / count)[kept]
    gains = pattern_gains(data, steps, spectra, ramp if has_trend else None)
    best = int(np.argmax(gains.deviance))
    least_variance = MIN_SHARE * series.var()
    if not has_trend:
        (deviance,), (rise,) = pattern_gains(data, ramp[None], spectra, None)
        left = means - rise * np.arange(count) / count
        wanders = np.sum(np.diff(left) ** 2) / 2 < MIN_RETURNS * left.var()
        # The step had its choice of dates, which is worth about the logarithm of their number.
        if deviance > max(needed(MIN_TREND_DEVIANCE), gains.deviance[best] - np.log(len(positions))):
            return Break(None, float(rise)) if rise**2 / 12 > least_variance and not wanders else None
    size = float(gains.size[best])
    share = positions[best] / count
    position = int(positions[best]) * block
    deviance = gains.deviance[best] - owed_to_one_shock(errors, position)
    if deviance < needed(MIN_DEVIANCE) or size**2 * share * (1 - share) < least_variance:
        return None
    return Break(position if count <= COSINES else sharpened(series, position, size), size)
