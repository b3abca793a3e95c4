"""Processes given by short AR and MA polynomials in the plain delay, seasonal or not."""

from functools import cached_property

import numpy as np

from armaspec.process import moments
from armaspec.process.batch.base import Roots
from armaspec.process.batch.model import ModelProcesses, evenly_spaced, sharpest
from armaspec.process.differencing import Differencing
from armaspec.process.filtering import as_rows
from armaspec.process.kernels.recursions import inverse_memories
from armaspec.process.laws.base import Laws, Task
from armaspec.process.laws.kalman import KalmanLaws, kalman_seconds, task_multiple
from armaspec.process.polynomials import inverse_roots, largest_first, stable_pacf, step_up
from armaspec.types import Array

# Across gaps any root may set the memory. Four times the 40 decay times that reach rounding error.
DECAY_TIMES = 160
# Draws that are looked at to judge the typical cost.
SAMPLE = 32


def spread_roots(coefficients: Array, stride: int) -> Array:
    """The inverse roots of a polynomial in z^stride."""
    roots = inverse_roots(coefficients)
    if stride == 1:
        return roots
    turns = np.exp(2j * np.pi * np.arange(stride) / stride)
    return (roots[..., None] ** (1 / stride) * turns).reshape(len(roots), -1)


class RationalProcesses(ModelProcesses):
    """The draws of an ARMA model."""

    @cached_property
    def _factors(self) -> tuple[list[Array], list[Array]]:
        """The partial autocorrelations of each AR factor, and of each MA factor."""
        parts = list(self.specification.split(self.pacf))
        return [own[:, : pair.p] for pair, own in parts], [own[:, pair.p :] for pair, own in parts]

    @cached_property
    def _ar_pacf(self) -> Array:
        """Of the AR factors multiplied out."""
        p = self.specification.pairs[0].p
        return as_rows(
            self.pacf[:, :p] if p == self.polynomials.ar.shape[1] else stable_pacf(self.polynomials.ar)
        )

    def _laws(self) -> Laws:
        return KalmanLaws(self._ar_pacf, as_rows(self.polynomials.ma))

    def _values_per_draw(self) -> int:
        return sum(polynomial.shape[1] for polynomial in self.polynomials)

    def _memory(self, limit: int) -> int:
        return self._values_per_draw() + int(inverse_memories(as_rows(self.polynomials.ma), limit).max())

    def _memory_across_gaps(self, memory: int) -> float:
        slowest = np.abs(np.hstack(self.inverse_roots())).max(initial=0)
        return memory + DECAY_TIMES / max(1 - slowest, np.finfo(float).eps)

    def inverse_roots(self) -> Roots:
        def roots_of(factors: list[Array]) -> Array:
            pairs = zip(self.specification.pairs, factors, strict=True)
            return largest_first(np.hstack([spread_roots(step_up(own), pair.stride) for pair, own in pairs]))

        return Roots(*map(roots_of, self._factors))

    def sharp_features(self, *, typical: int = 5, sharpest_poles: int = 0, sharpest_zeros: int = 0) -> Array:
        ar_factors, ma_factors = self._factors
        chosen = np.r_[
            evenly_spaced(typical, len(self)),
            sharpest(np.hstack(ar_factors), sharpest_poles),
            sharpest(np.hstack(ma_factors), sharpest_zeros),
        ]
        return np.hstack(self.take(np.unique(chosen)).inverse_roots()).ravel()

    def autocovariance(self, lags: int) -> Array:
        return moments.autocovariance(self._ar_pacf, self.polynomials.ma, lags)

    def impulse_response(self, steps: int) -> Array:
        return moments.impulse_response(*self.polynomials, steps)

    def work_per_draw(self, seen: Array, differencing: Differencing, task: Task = Task.ONE_STEP) -> float:
        ar, ma = self.polynomials
        memory = inverse_memories(as_rows(ma[evenly_spaced(SAMPLE, len(self))]), 2 * len(seen)).mean()
        degree = 0 if seen.all() else differencing.degree
        seconds = kalman_seconds(seen, ar.shape[1], ma.shape[1], memory, degree + 1, degree)
        return seconds * task_multiple(task, bool(seen.all()), max(ar.shape[1] + degree, ma.shape[1] + 1))
