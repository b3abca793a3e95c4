"""A stretch of the series with its regressors, seen through each posterior draw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from armaspec.process.batch import Normal, Processes, Task, processes_of
from armaspec.process.differencing import Differencing
from armaspec.process.filtering import as_rows
from armaspec.process.kernels import terms
from armaspec.results.posterior import Posterior
from armaspec.results.tree import time_coordinate, time_labels
from armaspec.types import Array

# Draws × times at once. A megabyte stays in the cache, and the allocator reuses it without page faults.
BATCH_VALUES = 2**17
# A batch of a long series still has a few draws, over which to spread the work on its gaps and segments.
MIN_BATCH_DRAWS = 16
MAX_BATCH_VALUES = 2**21
# The cost of many segments is judged by this many of their layouts.
SAMPLED_LAYOUTS = 8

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

    def write_log_densities(self, laws: Normal, points: Array, out: Array) -> None:
        """Set its rows of ``out`` (draw, point) to the log densities of y, under laws of ``series``."""
        terms.write_log_densities(self.series, *laws, self.sigma.ravel(), points, self.rows, out)


@dataclass(frozen=True, eq=False)
class Window:
    """The series from ``start`` on. ``note`` says what was left out to bound the work, if anything.

    ``future`` holds the regressors of further times, of shape (step, column). The laws are those of each
    segment alone.
    """

    posterior: Posterior
    start: int = 0
    future: Array | None = None
    note: str = ""

    @classmethod
    def bounded(cls, posterior: Posterior, budget: Budget, task: Task = Task.ONE_STEP) -> "Window":
        """Thin the draws until the budget is met, and only then cut the start of the series."""
        length = posterior.axis.length
        seconds = cls(posterior).seconds_per_draw(task)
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
    def segments(self) -> dict[int, slice]:
        """Where in the window each segment stands that reaches into it, by the segment's number."""
        return {
            number: slice(max(0, own.start - self.start), own.stop - self.start)
            for number, own in enumerate(self.posterior.observations.segments)
            if own.stop > self.start
        }

    @cached_property
    def _alike(self) -> list[Array]:
        """The positions (segment, time) of segments with the same gaps, if they have any differences."""
        seen = ~np.isnan(self.values)
        starts: dict[bytes, list[int]] = {}
        for own in self.segments.values():
            if np.count_nonzero(seen[own]) > self.posterior.differencing.degree:
                starts.setdefault(seen[own].tobytes(), []).append(own.start)
        return [np.add.outer(firsts, np.arange(len(pattern))) for pattern, firsts in starts.items()]

    @property
    def work_per_draw(self) -> float:
        """Roughly the seconds that `one_step` takes for a draw."""
        return self.seconds_per_draw(Task.ONE_STEP)

    def seconds_per_draw(self, task: Task) -> float:
        """Roughly, for any task."""
        posterior = self.posterior
        seen = posterior.seen[self.start :]
        if not posterior.is_segmented:
            return posterior.processes.work_per_draw(seen, posterior.differencing, task)
        sample = self._alike[:: max(1, len(self._alike) // SAMPLED_LAYOUTS)]
        work = [
            len(at) * posterior.processes.work_per_draw(seen[at[0]], posterior.differencing, task)
            for at in sample
        ]
        return sum(work) * len(seen) / sum(at.size for at in sample)

    @cached_property
    def regressors(self) -> Array:
        """Of shape (regressor, time), the future included. A segment's count from its own start."""
        posterior = self.posterior
        exog = posterior.observations.exog[self.start :]
        if self.future is not None:
            exog = np.vstack([exog, self.future])
        regressors = np.empty((len(posterior.regressor_names), len(exog)))
        for number, own in self.segments.items():
            whole = posterior.observations.segments[number]
            own = slice(own.start, own.stop if own.stop < len(self.values) else None)
            skipped = max(0, self.start - whole.start)
            for row, values in enumerate(
                posterior.mean_model.regressors(exog[own], whole.stop - whole.start, skipped)
            ):
                regressors[row, own] = values
        return regressors

    @cached_property
    def _has_constant_mean(self) -> bool:
        return self.posterior.varying_mean is None and bool(np.all(self.regressors == self.regressors[:, :1]))

    def mean(self, rows: Array, skip: int = 0) -> Array:
        """These draws' mean, of shape (draw, time): without the first ``skip`` times, and with the future."""
        posterior = self.posterior
        if posterior.is_segmented:
            shared = posterior.shared_beta[posterior.own_rows[rows]]
            first = next(iter(self.segments))
            own_beta = np.nan_to_num(posterior.own_beta[posterior.own_rows[rows], first:])
            means = [
                posterior.with_shared(own_beta[:, number - first], shared) @ self.regressors[:, own]
                for number, own in self.segments.items()
            ]
            return np.hstack(means)[:, skip:]
        if self._has_constant_mean:
            levels = posterior.beta[rows] @ self.regressors[:, :1]
            return np.broadcast_to(levels, (len(rows), self.regressors.shape[1] - skip))
        mean = posterior.beta[rows] @ self.regressors[:, skip:]
        if posterior.varying_mean is not None:
            first = self.start + skip
            mean += posterior.varying_mean[rows, first : first + mean.shape[1]]
        return mean

    def times(self, positions: Array) -> pd.Index:
        """Of these positions in the window. Those of segments may repeat."""
        return time_coordinate(self.posterior.axis)[self.start + positions]

    def labels(self, positions: Array, *, unique: bool = False) -> dict[str, Any]:
        """`time_labels` of these positions. If ``unique``, times that repeat give way to running numbers."""
        labels = time_labels(self.posterior.observations, self.start + positions)
        if unique and self.posterior.is_segmented and not labels["time"].is_unique:
            labels["time"] = pd.Index(self.start + positions, name="time")
        return labels

    def by_segment(
        self, processes: Processes, series: Array, ask: Callable[[Processes, Array], tuple[Array, ...]]
    ) -> tuple[Array, ...]:
        """The (draw, time) answers for each segment of ``series`` alone. NaN in one without differences."""
        if not self.posterior.is_segmented:
            return ask(processes, series)
        fields: list[Array] = []
        for places in self._alike:
            repeated = processes.take(np.repeat(np.arange(len(series)), len(places)))
            answers = ask(repeated, series[:, places].reshape(-1, places.shape[1]))
            fields = fields or [np.full(series.shape, np.nan) for _ in answers]
            for field, answer in zip(fields, answers, strict=True):
                field[:, places] = answer.reshape(len(series), *places.shape)
        return tuple(fields)

    def predicted(self, law: Law, processes: Processes, series: Array) -> Normal:
        """The law of each point of the (draw, time) ``series``."""
        differencing = self.posterior.differencing
        fields = self.by_segment(processes, series, lambda own, rows: law(own, rows, differencing))
        return Normal(*map(as_rows, fields))

    def replicated(self, processes: Processes, series: Array, rng: np.random.Generator) -> Array:
        """`Processes.replicate`."""
        differencing = self.posterior.differencing
        return self.by_segment(
            processes, series, lambda own, rows: (own.replicate(rows, differencing, rng),)
        )[0]

    def filled(self, processes: Processes, series: Array, rng: np.random.Generator) -> Array:
        """`Processes.fill_gaps`."""
        differencing = self.posterior.differencing
        return self.by_segment(
            processes, series, lambda own, rows: (own.fill_gaps(rows, differencing, rng),)
        )[0]

    def batches(self, skips: dict[int, int] | None = None) -> Iterator[Batch]:
        """All the draws. ``skips`` gives, by component, how many of the first times to leave out."""
        for part in self.posterior.parts:
            skip = skips[part.component] if skips else 0
            values = self.values[skip:]
            length = self.regressors.shape[1] - skip
            size = max(1, BATCH_VALUES // length, min(MIN_BATCH_DRAWS, MAX_BATCH_VALUES // length))
            processes = processes_of(part.specification, part.pacf)
            for first in range(0, len(part.members), size):
                chosen = slice(first, first + size)
                rows = part.members[chosen]
                mean = self.mean(rows, skip)
                sigma = self.posterior.sigma[rows, None]
                series = values - mean[:, : len(values)]
                series *= 1 / sigma
                yield Batch(rows, processes.take(chosen), mean, sigma, series)

    def predictable(self, law: Law) -> Array:
        """The observed positions that ``law`` predicts: all but those that fix what differencing removes."""
        seen = ~np.isnan(self.values)
        posterior = self.posterior
        if posterior.differencing.degree:
            part = posterior.parts[0]
            zeros = np.where(seen, 0.0, np.nan)[None]
            seen &= np.isfinite(
                self.predicted(law, processes_of(part.specification, part.pacf[:1]), zeros).sd[0]
            )
        for number, own in self.segments.items() if posterior.is_segmented else ():
            # The own regressors of so short a segment fit it exactly.
            observed = np.count_nonzero(posterior.seen[posterior.observations.segments[number]])
            seen[own] &= observed > posterior.differencing.degree + posterior.own_beta.shape[-1]
        return np.flatnonzero(seen)

    def errors(self, law: Law, points: Array) -> Array:
        """The standardised errors of each draw's predictions of these points, of shape (draw, point)."""
        errors = np.empty((len(self.posterior), len(points)))
        chosen = as_slice(points)
        for batch in self.batches():
            mean, sd = self.predicted(law, batch.processes, batch.series)
            errors[batch.rows] = (batch.series[:, chosen] - mean[:, chosen]) / sd[:, chosen]
        return errors

    def log_densities(self, law: Law, points: Array) -> Array:
        """Of these points under each draw's predictions, of shape (draw, point)."""
        log_densities = np.empty((len(self.posterior), len(points)))
        for batch in self.batches():
            laws = self.predicted(law, batch.processes, batch.series)
            batch.write_log_densities(laws, points, log_densities)
        return log_densities

    def replicates(self, points: Array, rng: np.random.Generator) -> Array:
        """A fresh series from each draw, at these points."""
        fresh = np.empty((len(self.posterior), len(points)))
        for batch in self.batches():
            fresh[batch.rows] = self.replicates_of(batch, points, rng)
        return fresh

    def replicates_of(self, batch: Batch, points: Array, rng: np.random.Generator) -> Array:
        """`replicates` for one batch."""
        fresh = self.replicated(batch.processes, batch.series, rng)
        fresh *= batch.sigma
        fresh += batch.mean
        return fresh[:, as_slice(points)]


def as_slice(positions: Array) -> Array | slice:
    """Increasing positions as a slice if they have no break, which spares a copy."""
    is_unbroken = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_unbroken else positions
