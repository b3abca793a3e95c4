"""What every way of conditioning shares."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.process.filtering import as_rows
from armaspec.process.kernels.terms import precision_to_laws
from armaspec.process.laws.start import FlatStart
from armaspec.types import Array


class Task(Enum):
    """What is asked of the laws, for estimates of its cost."""

    ONE_STEP = auto()
    LEAVE_ONE_OUT = auto()
    FILL_GAPS = auto()
    FORECAST = auto()


class Normal(NamedTuple):
    """A normal law at each (draw, time)."""

    mean: Array
    sd: Array


class Forecast(NamedTuple):
    """A normal law and one joint path for each draw, all of shape (draw, step).

    The equal mixture of the normals is the predictive law.
    """

    mean: Array
    sd: Array
    path: Array


class Precision(NamedTuple):
    """With P the precision of the observed points y: P y and P's diagonal, each of shape (draw, time)."""

    weighted: Array
    diagonal: Array


def seen_in(series: Array) -> Array:
    """A mask of the observed times, which are the same in every row."""
    return ~np.isnan(series[0])


class Laws(ABC):
    """The laws of a batch of processes. `Processes` describes the public methods."""

    @abstractmethod
    def _predict(self, series: Array, differencing: Differencing, start: FlatStart) -> Normal:
        """`one_step`, with any values where the level is open."""

    @abstractmethod
    def _precision(self, series: Array, differencing: Differencing, start: FlatStart) -> Precision:
        """With any values at the gaps."""

    @abstractmethod
    def _draw_gaps(
        self, series: Array, differencing: Differencing, start: FlatStart, rng: np.random.Generator
    ) -> Array:
        """`fill_gaps`, with any values at the observed times and where the level is open."""

    @abstractmethod
    def _simulate(self, length: int, rng: np.random.Generator) -> Array:
        """A stationary series for each draw."""

    @abstractmethod
    def forecast(
        self, series: Array, differencing: Differencing, steps: int, rng: np.random.Generator
    ) -> Forecast:
        """The next ``steps`` values."""

    def one_step(self, series: Array, differencing: Differencing) -> Normal:
        """The law at each time given the observed past."""
        seen = seen_in(series)
        degree = differencing.degree
        if degree == 0:
            return self._predict(series, differencing, FlatStart.of(seen, differencing))
        if seen.all() and len(seen) > degree:
            differences = differencing.apply(series)
            mean, sd = self.one_step(differences, NO_DIFFERENCING)
            mean += series[:, degree:] - differences
            opening = np.full((len(series), degree), np.nan)
            return Normal(np.hstack([opening, mean]), np.hstack([opening, sd]))
        start = FlatStart.of(seen, differencing)
        level = start.through_anchors(series)
        mean, sd = self._predict(series - level, differencing, start)
        unknown = start.open_given_past
        return Normal(np.where(unknown, np.nan, mean + level), np.where(unknown, np.nan, sd))

    def leave_one_out(self, series: Array, differencing: Differencing) -> Normal:
        """The law at each observed time given all the other observed points."""
        seen = seen_in(series)
        start = FlatStart.of(seen, differencing)
        if differencing.degree and not seen.all():
            weighted, diagonal = self._precision(series - start.through_anchors(series), differencing, start)
        else:
            weighted, diagonal = self._precision(series, differencing, start)
        law = Normal(as_rows(weighted), as_rows(diagonal))
        precision_to_laws(as_rows(series), seen & ~start.open_given_others(seen), *law)
        return law

    def fill_gaps(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        """The series with a joint draw in its gaps."""
        seen = seen_in(series)
        if seen.all():
            return series.copy()
        start = FlatStart.of(seen, differencing)
        level = start.through_anchors(series)
        drawn = level + self._draw_gaps(series - level, differencing, start, rng)
        return np.where(seen, series, np.where(start.always_open, np.nan, drawn))

    def replicate(self, series: Array, differencing: Differencing, rng: np.random.Generator) -> Array:
        """A fresh series, through the points that fix the level."""
        fresh = differencing.undo(self._simulate(series.shape[1], rng))
        if differencing.degree == 0:
            return fresh
        return fresh + FlatStart.of(seen_in(series), differencing).through_anchors(series - fresh)
