"""A long autoregression times local factors, each of which is in a delay of its own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from armaspec.process import curves
from armaspec.process.batch.autoregressive import AutoregressiveProcesses
from armaspec.process.batch.base import Roots
from armaspec.process.batch.model import evenly_spaced, sharpest
from armaspec.process.families import Flexible
from armaspec.process.filtering import as_rows, convolve
from armaspec.process.grids import gauss_rule, graded_edges
from armaspec.process.kernels.factors import Layout, LocalDraws, local_draws
from armaspec.process.local import local_layout, sample_responses, tables_of
from armaspec.process.polynomials import largest_first
from armaspec.process.warp import local_memory, warped_frequency
from armaspec.types import Array

# Predictions cost the square of the filter's length, and the local factors' bound on it is generous.
NEGLIGIBLE_TAIL = 1e-11
# The draws whose poles grade the grid of frequencies for autocovariances: typical ones, and the sharpest.
GRADING_DRAWS = 8
# A Gauss rule integrates a cosine to 12 digits over this many radians.
RADIANS_PER_PANEL = 3.0
# Bounds the memory that gains and cosines take at once.
MAX_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class ProductProcesses(AutoregressiveProcesses):
    """The inherited fields are those of the main factor, and these two are those of the whole model."""

    model: Flexible
    all_pacf: Array

    @classmethod
    def of(cls, model: Flexible, pacf: Array) -> Self:
        """For ``pacf`` of shape (draw, size)."""
        main_pacf = pacf[:, : model.degree]
        return cls(model.main, main_pacf, model.main.polynomials(main_pacf), model, pacf)

    def take(self, indexes: Array | slice) -> Self:
        return replace(super().take(indexes), all_pacf=self.all_pacf[indexes])

    @cached_property
    def _layout(self) -> Layout:
        return local_layout(self.model)

    @cached_property
    def local(self) -> LocalDraws:
        """The local factors of each draw."""
        return local_draws(as_rows(self.all_pacf), self._layout, tables_of(self.model).nodes)

    @cached_property
    def _local_zeros(self) -> Array:
        return np.repeat(self._layout.warps * np.exp(1j * self._layout.centres), self._layout.degrees)

    def local_filters(self, max_lag: int | None = None) -> Array:
        """Each draw's whitening filter without its main factor."""
        lags = local_memory(self.model) if max_lag is None else min(max_lag, local_memory(self.model))
        filters = self.local.samples @ sample_responses(self.model, lags + 1)
        left_out = np.cumsum(np.abs(filters[:, ::-1]), axis=1).max(axis=0)
        return filters[:, : np.count_nonzero(left_out > NEGLIGIBLE_TAIL)]

    def _filters(self, max_lag: int | None = None) -> Array:
        product = convolve(super()._filters(max_lag), self.local_filters(max_lag))
        # The transforms leave a rounding error in the leading 1.
        return product[:, : None if max_lag is None else max_lag + 1] / product[:, :1]

    def _known_pacf(self) -> None:
        return None

    def _values_per_draw(self) -> int:
        return super()._values_per_draw() + local_memory(self.model)

    def gain(self, omega: Array) -> Array:
        gain = super().gain(omega)
        powers = np.arange(self.local.taps.shape[2])
        for row, (warp, centre) in enumerate(zip(self._layout.warps, self._layout.centres, strict=True)):
            delays = np.exp(-1j * np.multiply.outer(warped_frequency(omega - centre, warp), powers))
            response = delays @ self.local.taps[:, row].T
            gain /= response.real**2 + response.imag**2
        return gain

    def _curves(self) -> curves.Curves:
        return super()._curves().with_roots(self.local.poles, self._local_zeros)

    def inverse_roots(self) -> Roots:
        main = super().inverse_roots()
        zeros = np.tile(self._local_zeros, (len(self), 1))
        return Roots(
            largest_first(np.hstack([main.ar, self.local.poles])), largest_first(np.hstack([main.ma, zeros]))
        )

    def sharp_features(self, *, typical: int = 5, sharpest_poles: int = 0, sharpest_zeros: int = 0) -> Array:
        local_pacf = self.all_pacf[:, self.model.degree :]
        chosen = np.unique(np.r_[evenly_spaced(typical, len(self)), sharpest(local_pacf, sharpest_poles)])
        main = super().sharp_features(typical=typical, sharpest_poles=sharpest_poles)
        return np.concatenate([main, np.unique(self._local_zeros), self.take(chosen).local.poles.ravel()])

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
