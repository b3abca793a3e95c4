"""Starting points for the search for modes, as partial autocorrelations."""

from functools import cached_property

import numpy as np

from armaspec.process.arma import unit_density
from armaspec.process.polynomials import step_down, step_up, to_coefficients
from armaspec.series.regression import Standardised
from armaspec.types import Array

PILOT_LENGTH = 8192
REAL_TRIES, COMPLEX_TRIES, PEAKS_PER_WIDTH = 4, 12, 4


class Pilot:
    """The start of the series, with gaps bridged by straight lines. Nothing here needs to be exact."""

    def __init__(self, data: Standardised, rng: np.random.Generator) -> None:
        series = data.columns[-1, :PILOT_LENGTH]
        seen = np.flatnonzero(~np.isnan(series))
        self.series, self.rng = np.diff(np.interp(np.arange(len(series)), seen, series[seen]), data.d), rng

    def burg(self, order: int) -> Array:
        ahead = behind = self.series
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
        """The same for a complex pair: anywhere, and at each peak or dip that ``pacf`` leaves unexplained."""
        angles = [self.spread_angles(COMPLEX_TRIES)]
        ar_gaps = [self.rng.uniform(0.02, 0.2, COMPLEX_TRIES)]
        ma_gaps = [ar_gaps[0] * self.rng.uniform(0.7, 1.4, COMPLEX_TRIES)]
        omega, power = self.periodogram
        residual = power / unit_density(*to_coefficients(pacf, p), omega)
        for width, sign in [(1, 1), (9, 1), (9, -1)]:
            smooth = sign * np.convolve(residual, np.ones(width))[width // 2 :][: len(omega)]
            tops = np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] > smooth[2:])) + 1
            angles.append(omega[tops[np.argsort(-smooth[tops])[:PEAKS_PER_WIDTH]]])
            gap = np.full(len(angles[-1]), min(0.1, (1 + width) / len(self.series)))
            ar_gaps.append(gap * 2.0**-sign)
            ma_gaps.append(gap * 2.0**sign)
        cosine = np.cos(np.concatenate(angles))
        radii = (1 - np.concatenate(gaps) for gaps in (ar_gaps, ma_gaps))
        return multiplied(pacf, p, *([-2 * radius * cosine, radius**2] for radius in radii))

    def spread_angles(self, count: int) -> Array:
        return np.pi * (np.arange(count) + self.rng.random(count)) / count

    @cached_property
    def periodogram(self) -> tuple[Array, Array]:
        n = len(self.series)
        return np.pi * np.arange(1, n) / n, np.abs(np.fft.rfft(self.series, 2 * n)[1:-1]) ** 2


def multiplied(pacf: Array, p: int, ar_factors: list[Array], ma_factors: list[Array]) -> Array:
    """Multiply each polynomial by a batch of factors, given by their coefficients of z, z², ..."""
    grown = []
    for part, factors in [(pacf[:p], ar_factors), (pacf[p:], ma_factors)]:
        polynomial = np.r_[1, -step_up(part)]
        product = np.tile(np.r_[polynomial, np.zeros(len(factors))], (len(factors[0]), 1))
        for power, factor in enumerate(factors, 1):
            product[:, power : power + len(polynomial)] += np.outer(factor, polynomial)
        grown.append(step_down(-product[:, 1:]))
    return np.nan_to_num(np.concatenate(grown, axis=1))
