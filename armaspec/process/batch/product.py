"""A long autoregression times a slow one, which is in a delay of its own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armaspec.process import curves
from armaspec.process.batch.autoregressive import AutoregressiveProcesses
from armaspec.process.batch.base import Roots
from armaspec.process.filtering import convolve
from armaspec.process.grids import gauss_rule, graded_edges
from armaspec.process.polynomials import largest_first
from armaspec.types import Array

# Predictions cost the square of the filter's length, and the slow factor's bound on it is generous.
NEGLIGIBLE_TAIL = 1e-11
# The draws whose poles grade the grid of frequencies for autocovariances: typical ones, and the sharpest.
GRADING_DRAWS = 8
# A Gauss rule integrates a cosine to 12 digits over this many radians.
RADIANS_PER_PANEL = 3.0
# Bounds the memory that gains and cosines take at once.
MAX_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class ProductProcesses(AutoregressiveProcesses):
    """The inherited fields are those of the main factor."""

    slow: AutoregressiveProcesses

    def take(self, indexes: Array | slice) -> Self:
        return replace(super().take(indexes), slow=self.slow.take(indexes))

    def _filters(self, max_lag: int | None = None) -> Array:
        slow = self.slow._filters(max_lag)
        left_out = np.cumsum(np.abs(slow[:, ::-1]), axis=1).max(axis=0)
        product = convolve(super()._filters(max_lag), slow[:, : np.count_nonzero(left_out > NEGLIGIBLE_TAIL)])
        # The transforms leave a rounding error in the leading 1.
        return product[:, : None if max_lag is None else max_lag + 1] / product[:, :1]

    def _known_pacf(self) -> None:
        return None

    def _values_per_draw(self) -> int:
        return super()._values_per_draw() + self.slow._values_per_draw()

    def gain(self, omega: Array) -> Array:
        return super().gain(omega) * self.slow.gain(omega)

    def _curves(self) -> curves.Curves:
        return super()._curves().times_autoregression(self.slow._curves())

    def inverse_roots(self) -> Roots:
        both = zip(super().inverse_roots(), self.slow.inverse_roots(), strict=True)
        return Roots(*(largest_first(np.hstack(kind)) for kind in both))

    def sharp_features(self, *, typical: int = 5, sharpest_poles: int = 0, sharpest_zeros: int = 0) -> Array:
        chosen = {"typical": typical, "sharpest_poles": sharpest_poles}
        return np.concatenate([super().sharp_features(**chosen), self.slow.sharp_features(**chosen)])

    def autocovariance(self, lags: int) -> Array:
        """By quadrature, since the recursions would cost the square of the filter's long memory."""
        # A draw's slowest pole may be far nearer to 1 than any that was looked at.
        features = np.r_[self.sharp_features(typical=GRADING_DRAWS, sharpest_poles=GRADING_DRAWS), 1.0]
        panels = max(2 * self.specification.size, int(np.pi * lags / RADIANS_PER_PANEL) + 1)
        omega, weights = gauss_rule(graded_edges(features, panels, closeness=0.5))
        total = np.zeros((len(self), lags + 1))
        size = max(1, MAX_VALUES // max(len(self), lags + 1, self.specification.size))
        for start in range(0, len(omega), size):
            part = slice(start, start + size)
            cosines = weights[part, None] * np.cos(np.outer(omega[part], np.arange(lags + 1)))
            total += self.gain(omega[part]).T @ cosines
        return total
