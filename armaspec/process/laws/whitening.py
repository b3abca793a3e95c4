"""Conditioning through the whitening filter, cut at its memory L and treated as an AR(L).

This suits long autoregressions, plain or warped. Gaps are filled with rough values and then corrected.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.process.filtering import as_rows, convolve, quotient
from armaspec.process.kernels import ladder
from armaspec.process.kernels.envelope import envelope_of
from armaspec.process.kernels.precision import gap_shifts, observed_precisions
from armaspec.process.kernels.recursions import divide_rows
from armaspec.process.laws.base import Forecast, Laws, Normal, Precision, Task, seen_in
from armaspec.process.laws.start import FlatStart, continued
from armaspec.types import Array

# Beyond this order the Kalman filter, whose start costs the cube of it, is the slower way.
MAX_KALMAN_AR_ORDER = 12
# Measured costs in seconds: of the start for each L², of a time, of a gap within reach, of a pair of them.
START_SECONDS = 3e-10
TIME_SECONDS = 3e-8
GAP_SECONDS = 6e-9
PAIR_SECONDS = 1e-10
# The cost of finding one weight of the filter, and that of the precision over that of one-step laws.
FILTER_SECONDS = 6e-8
PRECISION_MULTIPLE = 2.2


def is_long_autoregression(specification: Specification) -> bool:
    """Whether the Kalman filter cannot serve the model, or only slowly."""
    return specification.warp != 0 or (
        specification.is_autoregression and specification.size > MAX_KALMAN_AR_ORDER
    )


def gaps_within_reach(seen: Array, reach: int) -> Array:
    """At each time, the number of gaps from ``reach`` steps before it up to itself."""
    counts = np.cumsum(~seen)
    return counts - np.r_[np.zeros(reach + 1, int), counts][: len(seen)]


def whitening_seconds(seen: Array, memory: int, degree: int, task: Task) -> float:
    """Roughly, the cost for one draw."""
    gaps = gaps_within_reach(seen, memory + degree).astype(float)
    start = START_SECONDS * memory**2
    steps = float(np.sum(TIME_SECONDS + GAP_SECONDS * gaps + PAIR_SECONDS * gaps**2))
    if task is Task.FORECAST:
        # It needs the stationary start only in a series that is shorter than the memory.
        return steps + (start if len(seen) < memory else FILTER_SECONDS * memory)
    return start + steps * (PRECISION_MULTIPLE if task is Task.LEAVE_ONE_OUT else 1)


def roughly_filled(series: Array) -> Array:
    """With straight lines across the gaps, which keeps the corrections and their rounding small."""
    seen = seen_in(series)
    observed = np.flatnonzero(seen)
    if len(observed) == 0:
        return np.zeros(series.shape)
    gaps = np.flatnonzero(~seen)
    place = np.interp(gaps, observed, np.arange(len(observed)))
    before = series[:, observed[np.floor(place).astype(int)]]
    after = series[:, observed[np.ceil(place).astype(int)]]
    filled = series.copy()
    filled[:, gaps] = before + place % 1 * (after - before)
    return filled


def times_precision(filters: Array, values: Array) -> Array:
    """Γ times each row, for filters no longer than the rows: filter both ways, less the start's ringing."""
    order = filters.shape[1] - 1
    length = values.shape[1]
    mirrored = filters[:, ::-1]
    product = convolve(mirrored, convolve(filters, values)[:, :length])[:, order:]
    if order:
        ringing = convolve(mirrored, values[:, :order])[:, order - 1 :: -1]
        product[:, :order] -= convolve(mirrored, ringing)[:, order - 1 :: -1]
    return product


@dataclass(frozen=True, eq=False)
class WhiteningLaws(Laws):
    """``filters`` is (draw, L + 1), from a weight of 1. Their partial autocorrelations may be known."""

    filters: Array
    known_pacf: Array | None = None

    @property
    def _memory(self) -> int:
        return self.filters.shape[1] - 1

    @cached_property
    def _pacf(self) -> Array:
        return ladder.pacf_from_filters(self.filters) if self.known_pacf is None else self.known_pacf

    def _variances(self, length: int) -> Array:
        """Of the error of predicting each value of a complete stationary series."""
        left = (1 - self._pacf) * (1 + self._pacf)
        variances = np.ones((len(self.filters), length))
        variances[:, : self._memory] = 1 / np.cumprod(left[:, ::-1], axis=1)[:, ::-1][:, :length]
        return variances

    def _predict(self, series: Array, differencing: Differencing, start: FlatStart) -> Normal:
        filled = roughly_filled(series)
        errors = np.zeros(series.shape)
        variances = np.ones(series.shape)
        differences = as_rows(differencing.apply(filled))
        length = differences.shape[1]
        if length > self._memory:
            errors[:, differencing.degree :] = convolve(self.filters, differences)[:, :length]
        errors[:, differencing.degree :][:, : self._memory] = ladder.first_errors(self._pacf, differences)
        variances[:, differencing.degree :] = self._variances(length)
        seen = seen_in(series)
        if not seen.all():
            width = int(gaps_within_reach(seen, self._memory + differencing.degree).max())
            gaps = np.flatnonzero(~seen)
            ladder.allow_for_gaps(self._pacf, differencing.polynomial, gaps, width, errors, variances)
        return Normal(filled - errors, np.sqrt(variances))

    def _window(self, length: int, differencing: Differencing) -> "Window":
        count = length - differencing.degree
        if count > self._memory:
            return Window(self.filters, differencing)
        # A short stretch is exactly an autoregression on all the rest of itself.
        filters = ladder.filters_from_pacf(as_rows(self._pacf[:, : count - 1]))
        return Window(filters / np.sqrt(self._variances(count)[:, -1:]), differencing)

    def _precision(self, series: Array, differencing: Differencing, start: FlatStart) -> Precision:
        window = self._window(series.shape[1], differencing)
        gaps = np.flatnonzero(~seen_in(series))
        filled = window.fill(series, np.zeros((len(series), len(gaps))))
        envelope = envelope_of(gaps, window.reach)
        diagonal = observed_precisions(window.level_filters, series.shape[1], gaps, envelope)
        return Precision(window.weigh(filled), diagonal)

    def _draw_gaps(
        self, series: Array, differencing: Differencing, start: FlatStart, rng: np.random.Generator
    ) -> Array:
        noise = rng.standard_normal((len(series), np.count_nonzero(~seen_in(series))))
        return self._window(series.shape[1], differencing).fill(series, noise)

    def _extend(self, values: Array, length: int, rng: np.random.Generator) -> Array:
        """A stationary series of this length that begins with ``values``."""
        known = values.shape[1]
        noise = rng.standard_normal((len(values), length - known))
        extended = np.hstack([values, noise * np.sqrt(self._variances(length)[:, known:])])
        ladder.first_values(self._pacf, extended, known)
        divide_rows(self.filters, extended, max(known, self._memory))
        return extended

    def _simulate(self, length: int, rng: np.random.Generator) -> Array:
        return self._extend(np.zeros((len(self.filters), 0)), length, rng)

    def forecast(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        # Each normal is the law given one draw of whatever is missing within the filter's memory.
        levels = series[:, max(0, series.shape[1] - self._memory - differencing.degree) :]
        if not np.isnan(levels).any():
            return self._forecast_complete(levels, differencing, steps, rng)
        start = FlatStart.of(np.r_[seen_in(series), np.zeros(steps, bool)], differencing)
        levels = self._draw_gaps(series, differencing, start, rng)
        forecast = self._forecast_complete(levels, differencing, steps, rng)
        return Forecast(*np.where(start.always_open[-steps:], np.nan, forecast))

    def _forecast_complete(
        self, levels: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        past = differencing.apply(levels)
        if past.shape[1] < self._memory:
            # A stationary Gaussian process looks the same backwards.
            past = self._extend(past[:, ::-1], self._memory, rng)[:, ::-1]
        ahead = np.hstack([past[:, past.shape[1] - self._memory :], np.zeros((len(levels), steps))])
        divide_rows(self.filters, as_rows(ahead), self._memory)
        mean = continued(levels, ahead[:, self._memory :], differencing)
        impulse = differencing.undo(quotient(np.ones((len(levels), 1)), self.filters, steps))
        error = differencing.undo(quotient(rng.standard_normal((len(levels), steps)), self.filters, steps))
        return Forecast(mean, np.sqrt(np.cumsum(impulse**2, axis=1)), mean + error)


@dataclass(frozen=True, eq=False)
class Window:
    """The precision Γ of a stretch of levels, whose differences are at least as long as ``filters``."""

    filters: Array
    differencing: Differencing

    @property
    def reach(self) -> int:
        """Γ is zero further than this from its diagonal."""
        return self.filters.shape[1] - 1 + self.differencing.degree

    @cached_property
    def level_filters(self) -> Array:
        """The filters times the differences."""
        return convolve(np.tile(self.differencing.polynomial, (len(self.filters), 1)), self.filters)

    def weigh(self, levels: Array) -> Array:
        """Γ times each complete row."""
        degree = self.differencing.degree
        weighted = times_precision(self.filters, self.differencing.apply(levels))
        # The transpose of differencing is differencing backwards in time.
        return self.differencing.apply(np.pad(weighted, [(0, 0), (degree, degree)])[:, ::-1])[:, ::-1]

    def fill(self, series: Array, noise: Array) -> Array:
        """The series with its gaps at their conditional mean, plus ``noise`` (draw, gap) made to fit them."""
        gaps = np.flatnonzero(~seen_in(series))
        if len(gaps) == 0:
            return series
        filled = roughly_filled(series)
        pulls = as_rows(self.weigh(filled)[:, gaps])
        envelope = envelope_of(gaps, self.reach)
        filled[:, gaps] += gap_shifts(self.level_filters, series.shape[1], gaps, envelope, pulls, noise)
        return filled
