"""What the batches of all single models share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from armaspec.process import curves
from armaspec.process.arma import unit_density
from armaspec.process.batch.base import Peak, Processes
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.families import Specification
from armaspec.process.families.base import Polynomials
from armaspec.process.laws.base import Forecast, Laws, Normal, seen_in
from armaspec.process.warp import leading_weight, warped_frequency
from armaspec.types import Array

# The laws take a few draws at a time, so that their temporary arrays hold about this many values.
CHUNK_VALUES = 2**20


def evenly_spaced(count: int, total: int) -> Array:
    """``count`` indexes among ``total``."""
    return np.linspace(0, total - 1, count).astype(int)


def sharpest(pacf: Array, count: int) -> Array:
    """The indexes of the rows whose polynomials are nearest to instability."""
    return np.argsort(np.prod(1 - pacf**2, axis=1))[:count]


def near_gaps(seen: Array, reach: int) -> Array:
    """The positions that are at most this far from a gap."""
    counts = np.cumsum(np.pad(~seen, (reach + 1, reach)))
    return np.flatnonzero(counts[2 * reach + 1 :] > counts[: len(seen)])


@dataclass(frozen=True, eq=False)
class ModelProcesses(Processes):
    """The draws of one model: ``pacf`` (draw, size), and the polynomials that it gives."""

    specification: Specification
    pacf: Array
    polynomials: Polynomials

    @abstractmethod
    def _laws(self) -> Laws:
        """The way to condition these draws."""

    @abstractmethod
    def _values_per_draw(self) -> int:
        """How many numbers `_laws` holds for a draw."""

    @abstractmethod
    def _memory(self, limit: int) -> int:
        """How many consecutive observations make earlier ones irrelevant; not exact beyond ``limit``."""

    @abstractmethod
    def _memory_across_gaps(self, memory: int) -> float:
        """How many observations do so when they are not consecutive, with a wide margin."""

    def __len__(self) -> int:
        return len(self.pacf)

    def take(self, indexes: Array | slice) -> Self:
        ar, ma = self.polynomials
        return replace(self, pacf=self.pacf[indexes], polynomials=Polynomials(ar[indexes], ma[indexes]))

    @cached_property
    def _scale(self) -> Array:
        """The factor that makes the logarithm of the gain average to 0 over plain frequency."""
        return leading_weight(self.polynomials.ar, self.specification.warp) ** 2

    def gain(self, omega: Array) -> Array:
        gain = unit_density(*self.polynomials, warped_frequency(omega, self.specification.warp))
        if self.specification.warp:
            gain *= self._scale
        return gain

    def _curves(self) -> curves.Curves:
        return curves.Curves.of(self.polynomials, self.specification.warp, self._scale)

    def band_integral(self, low: float, high: float) -> Array:
        return self._curves().band_integrals(low, high)

    def highest_peak(self, low: float, high: float) -> Peak:
        return Peak(*self._curves().highest_peaks(low, high))

    def history_needed(self, seen: Array, differencing: Differencing = NO_DIFFERENCING) -> int:
        memory = max(1, self._memory(len(seen)) + differencing.degree)
        breaks = np.r_[-1, np.flatnonzero(~seen), len(seen)]
        stretch_ends = breaks[1:][np.diff(breaks) > memory]
        needed = len(seen) - (stretch_ends[-1] - memory if len(stretch_ends) else 0)
        observed = np.flatnonzero(seen)
        if seen.all() or len(observed) <= memory:
            return int(needed)
        count = self._memory_across_gaps(memory) * max(differencing.strides, default=1)
        return int(min(needed, len(seen) - observed[-int(min(count, len(observed)))]))

    def _in_chunks(self, series: Array, ask: Callable[[Laws, Array], tuple[Array, ...]]) -> list[Array]:
        """Each field of the answers, for all draws."""
        size = max(1, CHUNK_VALUES // (series.shape[1] + self._values_per_draw()))
        if len(self) <= size:
            return list(ask(self._laws(), np.asarray(series, dtype=float)))
        fields: list[Array] = []
        for start in range(0, len(self), size):
            part = slice(start, start + size)
            answers = ask(self.take(part)._laws(), np.asarray(series[part], dtype=float))
            fields = fields or [np.empty((len(self), answer.shape[1])) for answer in answers]
            for field, answer in zip(fields, answers, strict=True):
                field[part] = answer
        return fields

    def one_step(self, series: Array, differencing: Differencing) -> Normal:
        return Normal(*self._in_chunks(series, lambda laws, rows: laws.one_step(rows, differencing)))

    def leave_one_out(self, series: Array, differencing: Differencing) -> Normal:
        return Normal(*self._in_chunks(series, lambda laws, rows: laws.leave_one_out(rows, differencing)))

    def fill_gaps(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        # A memory's worth of observations on each side leaves the rest nothing to say about a gap.
        near = near_gaps(seen_in(series), self._memory(series.shape[1]) + differencing.degree + 1)
        filled = np.array(series, dtype=float)
        if len(near):
            (filled[:, near],) = self._in_chunks(
                series[:, near], lambda laws, rows: (laws.fill_gaps(rows, differencing, rng),)
            )
        return filled

    def replicate(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        (fresh,) = self._in_chunks(series, lambda laws, rows: (laws.replicate(rows, differencing, rng),))
        return fresh

    def forecast(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        fields = self._in_chunks(series, lambda laws, rows: laws.forecast(rows, differencing, steps, rng))
        return Forecast(*fields)
