"""A stretch of the series with its regressors, seen through each posterior draw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.process.batch import Normal, Processes, processes_of
from armaspec.process.differencing import Differencing
from armaspec.results.posterior import Posterior
from armaspec.results.tree import time_coordinate
from armaspec.types import Array

# 16 MB of draws × times at once.
BATCH_VALUES = 2**21

type Law = Callable[[Processes, Array, Differencing], Normal]


def one_step(processes: Processes, series: Array, differencing: Differencing) -> Normal:
    """Each point given the observed past."""
    return processes.one_step(series, differencing)


def leave_one_out(processes: Processes, series: Array, differencing: Differencing) -> Normal:
    """Each point given all the other observed ones."""
    return processes.leave_one_out(series, differencing)


class Budget(NamedTuple):
    """Limits on draws × points and on the time of one pass over them, and the draws to keep regardless."""

    max_values: int
    max_seconds: float
    min_draws: int


class Batch(NamedTuple):
    """Some draws of one component. ``series`` is (y − ``mean``)/``sigma``, of shape (draw, time)."""

    rows: Array
    processes: Processes
    mean: Array
    sigma: Array
    series: Array


class Errors(NamedTuple):
    """Standardised errors of prediction and the predictions' standard deviations, each (draw, point)."""

    standardised: Array
    sd: Array

    def log_densities(self) -> Array:
        """Of the points, under the normal laws that predicted them."""
        logs = self.standardised**2
        logs += np.log(2 * np.pi)
        logs /= -2
        logs -= np.log(self.sd)
        return logs


@dataclass(frozen=True, eq=False)
class Window:
    """The series from ``start`` on. ``note`` says what was left out to bound the work, if anything.

    ``future`` holds the regressors of further times, of shape (step, column).
    """

    posterior: Posterior
    start: int = 0
    future: Array | None = None
    note: str = ""

    @classmethod
    def bounded(cls, posterior: Posterior, budget: Budget) -> "Window":
        """Thin the draws until the budget is met, and only then cut the start of the series."""
        length = posterior.axis.length
        seconds = posterior.processes.work_per_draw(posterior.seen, posterior.differencing)
        affordable = int(min(budget.max_values / length, budget.max_seconds / seconds))
        kept = posterior.thinned(max(budget.min_draws, affordable))
        notes = [] if kept is posterior else [f"{len(kept):,} of {len(posterior):,} draws"]
        start = 0
        max_points = budget.max_values // budget.min_draws
        if posterior.observed > max_points:
            start = int(np.flatnonzero(posterior.seen)[-max_points])
            notes.append(f"the last {length - start:,} of {length:,} points")
        return cls(kept, start, note=f"Thinned to {' and '.join(notes)}." if notes else "")

    @property
    def values(self) -> Array:
        """The series, with NaN at its gaps."""
        return self.posterior.observations.values[self.start :]

    @cached_property
    def regressors(self) -> Array:
        """Of shape (regressor, time), the future included."""
        posterior = self.posterior
        exog = posterior.observations.exog[self.start :]
        if self.future is not None:
            exog = np.vstack([exog, self.future])
        regressors = np.empty((posterior.beta.shape[1], len(exog)))
        for row, values in enumerate(
            posterior.mean_model.regressors(exog, posterior.axis.length, self.start)
        ):
            regressors[row] = values
        return regressors

    def mean(self, rows: Array, skip: int = 0) -> Array:
        """These draws' mean, of shape (draw, time): without the first ``skip`` times, and with the future."""
        mean = self.posterior.beta[rows] @ self.regressors[:, skip:]
        if self.posterior.varying_mean is not None:
            first = self.start + skip
            mean += self.posterior.varying_mean[rows, first : first + mean.shape[1]]
        return mean

    def times(self, positions: Array) -> pd.Index:
        """Of these positions in the window."""
        return time_coordinate(self.posterior.axis)[self.start + positions]

    def batches(self, skips: dict[int, int] | None = None) -> Iterator[Batch]:
        """All the draws. ``skips`` gives, by component, how many of the first times to leave out."""
        for part in self.posterior.parts:
            skip = skips[part.component] if skips else 0
            values = self.values[skip:]
            size = max(1, BATCH_VALUES // (self.regressors.shape[1] - skip))
            for first in range(0, len(part.members), size):
                chosen = slice(first, first + size)
                processes = processes_of(part.specification, part.pacf[chosen])
                rows = part.members[chosen]
                mean = self.mean(rows, skip)
                sigma = self.posterior.sigma[rows, None]
                yield Batch(rows, processes, mean, sigma, (values - mean[:, : len(values)]) / sigma)

    def predictable(self, law: Law) -> Array:
        """The observed positions that ``law`` predicts: all but those that fix what differencing removes."""
        seen = ~np.isnan(self.values)
        differencing = self.posterior.differencing
        if differencing.degree:
            part = self.posterior.parts[0]
            zeros = np.where(seen, 0.0, np.nan)[None]
            seen &= np.isfinite(
                law(processes_of(part.specification, part.pacf[:1]), zeros, differencing).sd[0]
            )
        return np.flatnonzero(seen)

    def errors(self, law: Law, points: Array) -> Errors:
        """Of each draw's predictions of these points."""
        errors = Errors(*np.empty((2, len(self.posterior), len(points))))
        for batch in self.batches():
            predicted = law(batch.processes, batch.series, self.posterior.differencing)
            sd = predicted.sd[:, points]
            errors.standardised[batch.rows] = (batch.series - predicted.mean)[:, points] / sd
            errors.sd[batch.rows] = batch.sigma * sd
        return errors

    def replicates(self, points: Array, rng: np.random.Generator) -> Array:
        """A fresh series from each draw, at these points."""
        fresh = np.empty((len(self.posterior), len(points)))
        for batch in self.batches():
            noise = batch.processes.replicate(batch.series, self.posterior.differencing, rng)
            fresh[batch.rows] = (batch.mean + batch.sigma * noise)[:, points]
        return fresh
