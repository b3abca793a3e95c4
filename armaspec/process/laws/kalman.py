"""Conditioning for short polynomials with any memory: by the Kalman filter if there are gaps."""

import math
from dataclasses import dataclass

import numpy as np

from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.filtering import as_rows, ma_filter, quotient
from armaspec.process.kernels import kalman_laws
from armaspec.process.kernels.complete_laws import precision_complete, predict_complete
from armaspec.process.kernels.kalman_forward import NEVER_SETTLED, SETTLED
from armaspec.process.kernels.ladder import filters_from_pacf
from armaspec.process.kernels.recursions import inverse_memories
from armaspec.process.laws.base import Forecast, Laws, Normal, Precision, Task, seen_in
from armaspec.process.laws.start import FlatStart, continued
from armaspec.process.laws.whitening import WhiteningLaws, whitening_seconds
from armaspec.types import Array

# Measured costs in seconds: of a draw, of a step, and of a step's work on one number.
DRAW_SECONDS = 3e-6
STEP_SECONDS = 2e-8
MEAN_SECONDS = 7e-10
COVARIANCE_SECONDS = 1.3e-10
# Starting on a row of the covariance costs as much as this many of its entries.
ROW_OVERHEAD = 20
# Over the cost of filtering: that of whitening a complete series twice, and that of smoothing one with gaps,
# which grows by one for so many entries of the state.
WHITENING_MULTIPLE = 0.4
SMOOTHING_MULTIPLE = 2.3
SMOOTHING_ENTRIES = 14
# Solving for the gaps loses at most this factor on rounding error, which leaves eight digits.
MAX_CONDITION = 1e8


def kalman_seconds(seen: Array, p: int, q: int, memory: float, columns: int, degree: int) -> float:
    """Roughly, the cost of filtering these columns once, for a typical ``memory`` of 1/θ."""
    size = max(p + degree, q + 1)
    # Covariances die away as the square of the response, so in half its memory.
    settling = size + memory / 2
    restarts = np.r_[-q, np.flatnonzero(~seen), len(seen)]
    unsettled = np.minimum(np.diff(restarts), settling).sum()
    means = len(seen) * (STEP_SECONDS + MEAN_SECONDS * columns * (size + columns / 2))
    return float(
        DRAW_SECONDS + means + unsettled * (STEP_SECONDS + COVARIANCE_SECONDS * size * (size + ROW_OVERHEAD))
    )


def task_multiple(task: Task, is_complete: bool, size: int) -> float:
    """The cost of a task over that of filtering, for a state of this size."""
    if task in (Task.ONE_STEP, Task.FORECAST):
        return 1.0
    return WHITENING_MULTIPLE if is_complete else SMOOTHING_MULTIPLE + size / SMOOTHING_ENTRIES


def longest_gap(seen: Array, stride: int) -> float:
    """The most steps of this stride from one observation to the next. Infinite if some phase has none."""
    phases = [np.flatnonzero(np.r_[True, seen[phase::stride], True]) for phase in range(stride)]
    return max(float(np.diff(times).max()) if len(times) > 2 else np.inf for times in phases)


@dataclass(frozen=True, eq=False)
class KalmanLaws(Laws):
    """``ar_pacf`` is (draw, p), and ``ma`` (draw, q) holds coefficients."""

    ar_pacf: Array
    ma: Array

    def _predict(self, series: Array, differencing: Differencing, start: FlatStart) -> Normal:
        if differencing.degree == 0 and seen_in(series).all():
            return Normal(*predict_complete(self.ar_pacf, self.ma, as_rows(series)))
        mean, variance = kalman_laws.predict(
            self.ar_pacf, self.ma, differencing.polynomial, start.basis, as_rows(series)
        )
        return Normal(mean, np.sqrt(variance, out=variance))

    def _smooth(
        self,
        series: Array,
        differencing: Differencing,
        start: FlatStart,
        centres: Array,
        settled_below: float,
    ) -> kalman_laws.Smoothed:
        return kalman_laws.smooth(
            self.ar_pacf,
            self.ma,
            differencing.polynomial,
            start.basis,
            as_rows(series),
            centres,
            settled_below,
        )

    def _quicker_for_precision(self, seen: Array, differencing: Differencing) -> WhiteningLaws | None:
        """The same processes as long autoregressions, if that is quicker and costs no digits that matter.

        The smoother carries a covariance through the whole series. These work only beside the gaps.
        """
        p = self.ar_pacf.shape[1]
        q = self.ma.shape[1]
        degree = differencing.degree
        memory = p + int(inverse_memories(self.ma, len(seen)).max())
        smoothing = kalman_seconds(seen, p, q, np.inf, degree + 1, degree)
        smoothing *= task_multiple(Task.LEAVE_ONE_OUT, False, max(p + degree, q + 1))
        if (
            2 * memory + degree >= seen.sum()
            or whitening_seconds(seen, memory, degree, Task.LEAVE_ONE_OUT) > smoothing
        ):
            return None
        theta = ma_filter(self.ma)
        filters = quotient(filters_from_pacf(self.ar_pacf), theta, memory + 1)
        # Bounds on the precision of a missing value and on its variance. Their product is the condition.
        precisions = np.abs(filters).sum(axis=1) ** 2
        variances = np.abs(theta).sum(axis=1) ** 2 / np.prod(1 - self.ar_pacf**2, axis=1)
        wandering = math.prod(longest_gap(seen, stride) ** 2 for stride in differencing.strides)
        return WhiteningLaws(filters) if np.max(precisions * variances) * wandering < MAX_CONDITION else None

    def _precision(self, series: Array, differencing: Differencing, start: FlatStart) -> Precision:
        if seen_in(series).all() and series.shape[1] > differencing.degree:
            differences = as_rows(differencing.apply(series))
            return Precision(*precision_complete(self.ar_pacf, self.ma, differencing.polynomial, differences))
        if (whitening := self._quicker_for_precision(seen_in(series), differencing)) is not None:
            return whitening._precision(series, differencing, start)
        smoothed = self._smooth(series, differencing, start, np.zeros(self.ar_pacf.shape), NEVER_SETTLED)
        return Precision(smoothed.weighted, smoothed.precisions)

    def _draw_gaps(
        self, series: Array, differencing: Differencing, start: FlatStart, rng: np.random.Generator
    ) -> Array:
        # A free draw, corrected by smoothing. Loose effects would swamp it, so they move their prior instead.
        noise = rng.standard_normal((len(series), self.ma.shape[1] + series.shape[1]))
        free = differencing.undo(kalman_laws.simulate(self.ar_pacf, self.ma, noise, False))
        free -= start.through_anchors(free)
        centres = rng.standard_normal((len(series), self.ar_pacf.shape[1]))
        return free + self._smooth(series - free, differencing, start, centres, SETTLED).gap_means

    def _simulate(self, length: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((len(self.ma), self.ma.shape[1] + length))
        return kalman_laws.simulate(self.ar_pacf, self.ma, noise, True)

    def forecast(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        if seen_in(series).all() and series.shape[1] >= differencing.degree + self.ar_pacf.shape[1]:
            return self._forecast_complete(series, differencing, steps, rng)
        # Gaps before the data change nothing, and take the future past the stationary start.
        series = np.pad(series, [(0, 0), (self.ar_pacf.shape[1], 0)], constant_values=np.nan)
        length = series.shape[1]
        start = FlatStart.of(np.r_[seen_in(series), np.zeros(steps, bool)], differencing)
        level = start.through_anchors(series)
        mean, variance, error = kalman_laws.forecast(
            self.ar_pacf,
            self.ma,
            differencing.polynomial,
            start.basis,
            as_rows(start.basis[:, length:]),
            as_rows(series - level[:, :length]),
            np.zeros(len(series), int),
            NO_DIFFERENCING.polynomial,
            rng,
        )
        unknown = start.always_open[length:]
        mean = np.where(unknown, np.nan, mean + level[:, length:])
        return Forecast(mean, np.where(unknown, np.nan, np.sqrt(variance)), mean + error)

    def _forecast_complete(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        """Filter the differences, and only as many of the last as each draw remembers."""
        differences = as_rows(differencing.apply(series))
        length = differences.shape[1]
        needed = inverse_memories(self.ma, length) + self.ar_pacf.shape[1] + self.ma.shape[1]
        no_basis = np.zeros((0, steps))
        mean, variance, error = kalman_laws.forecast(
            self.ar_pacf,
            self.ma,
            NO_DIFFERENCING.polynomial,
            no_basis,
            no_basis,
            differences,
            np.maximum(length - needed, 0),
            differencing.polynomial,
            rng,
        )
        mean = continued(series, mean, differencing)
        return Forecast(mean, np.sqrt(variance), mean + error)
