"""Starting points for the search for an ARMA posterior's modes, as partial autocorrelations."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from armaspec.process.arma import unit_density
from armaspec.process.polynomials import multiply, step_down, step_up, to_coefficients
from armaspec.types import Array, Matrix, Vector

# The periodogram of this many points shows any line that matters.
MAX_POINTS = 2**15
# Beyond this length a climb along a ridge is slow, and only a peak beyond chance is followed up.
LONG_SERIES = 4000
# Log units above the largest ordinate that chance gives.
BEYOND_CHANCE = 5.0
# Ordinates in the local level against which such a peak is measured.
NEIGHBOURS = 401
REAL_ROOTS = 4
COMPLEX_ROOTS = 12
FEATURES_OF_EACH_KIND = 4
# A root further from the unit circle makes no sharp feature.
MAX_FEATURE_GAP = 0.1


class Feature(NamedTuple):
    """A peak (sign 1) or a dip (−1) of the periodogram smoothed over ``width`` ordinates."""

    width: int
    sign: int


FEATURES = [Feature(1, 1), Feature(9, 1), Feature(9, -1)]


class Starts:
    """Each method takes the best point of a lower order (p, q), and adds roots to both polynomials."""

    def __init__(self, series: Vector, rng: np.random.Generator) -> None:
        self.series = series[:MAX_POINTS]
        self.rng = rng

    @property
    def is_long(self) -> bool:
        """Whether the series is long enough to make climbs slow."""
        return len(self.series) > LONG_SERIES

    def with_real_root(self, pacf: Vector, p: int) -> Matrix:
        """Almost the same real root in both, anywhere from −1 to 1."""
        root = np.cos(self._spread_angles(REAL_ROOTS)) * self.rng.uniform(0.85, 0.99, REAL_ROOTS)
        nearby = root * self.rng.uniform(0.97, 1.0, REAL_ROOTS)
        return multiplied(pacf, p, root[:, None], nearby[:, None])

    def with_complex_roots(self, pacf: Vector, p: int) -> Matrix:
        """Almost the same complex pair in both, at any frequency."""
        ar_gaps = self.rng.uniform(0.03, 0.2, COMPLEX_ROOTS)
        ma_gaps = ar_gaps * self.rng.uniform(0.7, 1.4, COMPLEX_ROOTS)
        return with_pair(pacf, p, self._spread_angles(COMPLEX_ROOTS), ar_gaps, ma_gaps)

    def with_sharp_features(self, pacf: Vector, p: int) -> Matrix:
        """A sharp pair at each peak or dip of the periodogram that ``pacf`` leaves unexplained."""
        omega, power = self._periodogram
        residual = power / unit_density(*to_coefficients(pacf, p), omega)
        if self.is_long:
            from scipy.ndimage import uniform_filter1d

            residual /= uniform_filter1d(residual, NEIGHBOURS)
        points = []
        for width, sign in FEATURES[:1] if self.is_long else FEATURES:
            smooth = sign * np.convolve(residual, np.ones(width))[width // 2 :][: len(omega)]
            tops = np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] > smooth[2:])) + 1
            tops = tops[np.argsort(-smooth[tops])[:FEATURES_OF_EACH_KIND]]
            if self.is_long:
                tops = tops[:1][smooth[tops[:1]] > np.log(len(omega)) + BEYOND_CHANCE]
            gap = np.full(len(tops), min(MAX_FEATURE_GAP, (1 + width) / len(self.series)))
            points.append(with_pair(pacf, p, omega[tops], gap * 2.0**-sign, gap * 2.0**sign))
        return np.concatenate(points)

    def _spread_angles(self, count: int) -> Vector:
        return np.pi * (np.arange(count) + self.rng.random(count)) / count

    @cached_property
    def _periodogram(self) -> tuple[Vector, Vector]:
        """At twice as many frequencies as the Fourier ones."""
        n = len(self.series)
        return np.pi * np.arange(1, n) / n, np.abs(np.fft.rfft(self.series, 2 * n)[1:-1]) ** 2


def with_pair(pacf: Vector, p: int, angles: Vector, ar_gaps: Vector, ma_gaps: Vector) -> Matrix:
    """The gaps are the new roots' distances from the unit circle."""

    def quadratic(gaps: Vector) -> Matrix:
        return np.c_[2 * (1 - gaps) * np.cos(angles), -((1 - gaps) ** 2)]

    return multiplied(pacf, p, quadratic(ar_gaps), quadratic(ma_gaps))


def multiplied(pacf: Vector, p: int, ar_factors: Matrix, ma_factors: Matrix) -> Array:
    """Each polynomial times a batch of factors 1 − Σ a_k z^k, given by their a in rows."""
    ar_pacf = step_down(multiply(step_up(pacf[:p]), ar_factors))
    ma_pacf = step_down(multiply(step_up(pacf[p:]), ma_factors))
    return np.nan_to_num(np.hstack([ar_pacf, ma_pacf]))
