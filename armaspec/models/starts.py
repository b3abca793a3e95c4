"""Starting points for the search for modes, as partial autocorrelations."""

from functools import cached_property

import numpy as np

from armaspec.process.arma import unit_density
from armaspec.process.polynomials import step_down, step_up, to_coefficients
from armaspec.series.regression import Standardised
from armaspec.types import Array

PILOT_LENGTH, LONG = 2**15, 4000
NEIGHBOURS = 401
REAL_TRIES, COMPLEX_TRIES, PEAKS_PER_WIDTH = 4, 12, 4


class Pilot:
    """The start of the series, with gaps bridged by straight lines. Nothing here needs to be exact."""

    def __init__(self, data: Standardised, rng: np.random.Generator) -> None:
        series = data.columns[-1, :PILOT_LENGTH]
        seen = np.flatnonzero(~np.isnan(series))
        self.series, self.rng = np.diff(np.interp(np.arange(len(series)), seen, series[seen]), data.d), rng

    @property
    def long(self) -> bool:
        return len(self.series) > LONG

    def burg(self, order: int) -> Array:
        ahead = behind = self.series[:LONG]
        pacf = np.zeros(order)
        for k in range(order):
            ahead, behind = ahead[1:], behind[:-1]
            pacf[k] = 2 * (ahead @ behind) / (ahead @ ahead + behind @ behind + 1e-300)
            ahead, behind = ahead - pacf[k] * behind, behind - pacf[k] * ahead
        return pacf

    def with_real_root(self, pacf: Array, p: int) -> Array:
        """Points at which both polynomials have gained almost the same real root."""
        root = np.cos(self.spread_angles(REAL_TRIES)) * self.rng.uniform(0.85, 0.99, REAL_TRIES)
        return multiplied(pacf, p, [-root], [-root * self.rng.uniform(0.97, 1.0, REAL_TRIES)])

    def with_complex_roots(self, pacf: Array, p: int) -> Array:
        """The same for a complex pair."""
        ar_gaps = self.rng.uniform(0.03, 0.2, COMPLEX_TRIES)
        ma_gaps = ar_gaps * self.rng.uniform(0.7, 1.4, COMPLEX_TRIES)
        return with_pair(pacf, p, self.spread_angles(COMPLEX_TRIES), ar_gaps, ma_gaps)

    def with_lines(self, pacf: Array, p: int) -> Array:
        """A sharp pair at each peak or dip of the periodogram that ``pacf`` leaves unexplained.

        In a long series these are slow to follow up, so only a peak beyond chance is.
        """
        omega, power = self.periodogram
        residual, points = power / unit_density(*to_coefficients(pacf, p), omega), []
        if self.long:
            residual /= np.convolve(residual, np.ones(NEIGHBOURS) / NEIGHBOURS, "same")
        for width, sign in [(1, 1)] if self.long else [(1, 1), (9, 1), (9, -1)]:
            smooth = sign * np.convolve(residual, np.ones(width))[width // 2 :][: len(omega)]
            tops = np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] > smooth[2:])) + 1
            tops = tops[np.argsort(-smooth[tops])[:PEAKS_PER_WIDTH]]
            if self.long:
                tops = tops[:1][smooth[tops[:1]] > np.log(len(omega)) + 5]
            gap = np.full(len(tops), min(0.1, (1 + width) / len(self.series)))
            points.append(with_pair(pacf, p, omega[tops], gap * 2.0**-sign, gap * 2.0**sign))
        return np.concatenate(points)

    def spread_angles(self, count: int) -> Array:
        return np.pi * (np.arange(count) + self.rng.random(count)) / count

    @cached_property
    def periodogram(self) -> tuple[Array, Array]:
        n = len(self.series)
        return np.pi * np.arange(1, n) / n, np.abs(np.fft.rfft(self.series, 2 * n)[1:-1]) ** 2


def with_pair(pacf: Array, p: int, angles: Array, ar_gaps: Array, ma_gaps: Array) -> Array:
    """The gaps are the new roots' distances from the unit circle."""
    return multiplied(
        pacf, p, *([-2 * (1 - gaps) * np.cos(angles), (1 - gaps) ** 2] for gaps in (ar_gaps, ma_gaps))
    )


def multiplied(pacf: Array, p: int, ar_factors: list[Array], ma_factors: list[Array]) -> Array:
    """Multiply each polynomial by a batch of factors, given by their coefficients of z, z², ..."""
    grown = []
    for part, factors in [(pacf[:p], ar_factors), (pacf[p:], ma_factors)]:
        polynomial = np.r_[1, -step_up(part)]
        product = np.zeros((len(factors[0]), 1)) + np.r_[polynomial, np.zeros(len(factors))]
        for power, factor in enumerate(factors, 1):
            product[:, power : power + len(polynomial)] += np.outer(factor, polynomial)
        grown.append(step_down(-product[:, 1:]))
    return np.nan_to_num(np.concatenate(grown, axis=1))
