"""The interface of a batch of processes."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.laws.base import Forecast, Normal, Task
from armaspec.types import Array


class Roots(NamedTuple):
    """Inverse roots, complex, of shape (draw, root): the largest first, padded with zeros."""

    ar: Array
    ma: Array


class Peak(NamedTuple):
    """Each draw's angular frequency and gain at a peak. Both are NaN for a draw without one."""

    omega: Array
    gain: Array


class Processes(ABC):
    """Stationary Gaussian processes with σ = 1, one for each draw. Frequencies are angular.

    A ``series`` has shape (draw, time) and mean zero, and is NaN at the same gaps in every row. Its
    differences follow the process. What differencing removes has a flat prior.
    """

    @abstractmethod
    def __len__(self) -> int:
        """The number of draws."""

    @abstractmethod
    def take(self, indexes: Array | slice) -> "Processes":
        """The batch of these draws."""

    @abstractmethod
    def gain(self, omega: Array) -> Array:
        """|θ/φ|², of shape (frequency, draw). Its logarithm averages to 0."""

    @abstractmethod
    def inverse_roots(self) -> Roots:
        """Slow for long models, so `take` a few draws first."""

    @abstractmethod
    def sharp_features(self, *, typical: int = 5, sharpest_poles: int = 0, sharpest_zeros: int = 0) -> Array:
        """Complex points in the unit disc, near which a frequency grid must be fine.

        They are the poles and zeros of ``typical`` draws, and those of the draws that have the sharpest.
        """

    @abstractmethod
    def band_integral(self, low: float, high: float) -> Array:
        """Each draw's integral of the gain from ``low`` to ``high``."""

    @abstractmethod
    def highest_peak(self, low: float, high: float) -> Peak:
        """Each draw's highest local maximum strictly between ``low`` and ``high``."""

    @abstractmethod
    def autocovariance(self, lags: int) -> Array:
        """Of shape (draw, lags + 1), from lag 0."""

    @abstractmethod
    def impulse_response(self, steps: int) -> Array:
        """Of shape (draw, steps + 1), from step 0."""

    @abstractmethod
    def history_needed(self, seen: Array, differencing: Differencing = NO_DIFFERENCING) -> int:
        """How many of the last points bear on the future, where the mask ``seen`` marks the observed ones."""

    @abstractmethod
    def work_per_draw(self, seen: Array, differencing: Differencing, task: Task = Task.ONE_STEP) -> float:
        """Roughly the seconds that the task takes for a draw, so that callers can thin."""

    @abstractmethod
    def one_step(self, series: Array, differencing: Differencing) -> Normal:
        """The law at each time given the observed past. NaN while the past leaves the level open."""

    @abstractmethod
    def leave_one_out(self, series: Array, differencing: Differencing) -> Normal:
        """The law at each observed time given all the other observed points. NaN at the gaps."""

    @abstractmethod
    def fill_gaps(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        """The series with a joint draw in its gaps, given its observed points."""

    @abstractmethod
    def replicate(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        """A fresh series without gaps. With differencing, it passes through the first observed points."""

    @abstractmethod
    def forecast(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        """The next ``steps`` values."""
