"""Processes given by an AR and an MA polynomial in the plain delay."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from armaspec.process import conditional, moments
from armaspec.process.arma import unit_density
from armaspec.process.batch.base import Forecast, Normal, Peak, Processes, Roots
from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.process.families.base import Polynomials
from armaspec.process.grids import NODES, WEIGHTS
from armaspec.process.kernels.curves import band_integrals, highest_peaks
from armaspec.process.polynomials import inverse_roots, to_pacf
from armaspec.types import Array


@dataclass(frozen=True, eq=False)
class RationalProcesses(Processes):
    """The draws of an ARMA model, seasonal or not."""

    specification: Specification
    pacf: Array

    def __len__(self) -> int:
        return len(self.pacf)

    @cached_property
    def _polynomials(self) -> Polynomials:
        return self.specification.polynomials(self.pacf)

    @cached_property
    def _whole_pacf(self) -> Array:
        return self.pacf if len(self.specification.pairs) == 1 else to_pacf(*self._polynomials)

    @property
    def _p(self) -> int:
        return self._polynomials.ar.shape[1]

    @cached_property
    def _roots(self) -> Roots:
        return Roots(inverse_roots(self._polynomials.ar), inverse_roots(-self._polynomials.ma))

    def take(self, indexes: Array | slice) -> Processes:
        return RationalProcesses(self.specification, np.ascontiguousarray(self.pacf[indexes]))

    def gain(self, omega: Array) -> Array:
        return unit_density(*self._polynomials, omega)

    def inverse_roots(self) -> Roots:
        return self._roots

    def sharp_features(self, *, typical: int = 5, sharpest_poles: int = 0, sharpest_zeros: int = 0) -> Array:
        left = 1 - self._whole_pacf**2
        chosen = np.r_[
            np.linspace(0, len(self) - 1, typical).astype(int),
            np.argsort(left[:, : self._p].prod(axis=1))[:sharpest_poles],
            np.argsort(left[:, self._p :].prod(axis=1))[:sharpest_zeros],
        ]
        return np.hstack(self.take(np.unique(chosen)).inverse_roots()).ravel()

    def band_integral(self, low: float, high: float) -> Array:
        integrals = np.zeros(len(self))
        band_integrals(np.hstack(self._roots), self._p, float(low), float(high), NODES, WEIGHTS, integrals)
        return integrals

    def highest_peak(self, low: float, high: float) -> Peak:
        omega = np.full(len(self), np.nan)
        gain = np.zeros(len(self))
        highest_peaks(np.hstack(self._roots), self._p, float(low), float(high), omega, gain)
        return Peak(omega, np.where(gain > 0, gain, np.nan))

    def autocovariance(self, lags: int) -> Array:
        return moments.autocovariance(self._whole_pacf, self._p, lags)

    def impulse_response(self, steps: int) -> Array:
        return moments.impulse_response(*self._polynomials, steps)

    def history_needed(self, seen: Array) -> int:
        # Without gaps only the MA roots have a memory.
        roots = self._roots.ma if seen.all() else np.hstack(self._roots)
        memory = (40 if seen.all() else 160) / max(1 - np.abs(roots).max(initial=0), 1e-9)
        observed = np.flatnonzero(seen)
        return int(len(seen) - observed[-int(min(self._p + 50 + memory, len(observed)))])

    def work_per_draw(self, seen: Array, differencing: Differencing) -> float:
        return 1e-5 + 2e-9 * len(seen) * (3 + self._whole_pacf.shape[1] + differencing.degree) ** 2

    def _each(self, law: Callable[..., Any], series: Array, differencing: Differencing, *rest: Any) -> Array:
        if differencing.seasonal:
            raise NotImplementedError("Seasonal differences")
        rows = zip(self._whole_pacf, np.ascontiguousarray(series), strict=True)
        return np.stack([law(pacf, self._p, differencing.ordinary, row, *rest) for pacf, row in rows], -2)

    def one_step(self, series: Array, differencing: Differencing) -> Normal:
        return Normal(*self._each(conditional.one_step, series, differencing))

    def leave_one_out(self, series: Array, differencing: Differencing) -> Normal:
        return Normal(*self._each(conditional.leave_one_out, series, differencing))

    def fill_gaps(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        return self._each(conditional.fill_gaps, series, differencing, rng)

    def replicate(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        return self._each(conditional.replicate, series, differencing, rng)

    def forecast(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        longer = np.hstack([series, np.full((len(self), steps), np.nan)])
        mean, sd = self.one_step(longer, differencing)
        path = self.fill_gaps(longer, differencing, rng)
        return Forecast(mean[:, -steps:], sd[:, -steps:], path[:, -steps:])
