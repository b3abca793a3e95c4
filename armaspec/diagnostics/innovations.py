"""The series less its mean, and its innovations: what the past of the series does not predict."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.diagnostics.lines import line_terms, middle_of
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.window import Window, one_step
from armaspec.process.batch import Processes
from armaspec.process.batch.model import evenly_spaced
from armaspec.process.differencing import Differencing
from armaspec.results.posterior import Posterior, Stream
from armaspec.results.tree import time_labels
from armaspec.types import Array

# A mean over this many draws adds 3% to the posterior's own variance of an innovation.
MAX_DRAWS = 32
# Every fit pays for this. A long series gets fewer draws, which by then hardly differ.
MAX_VALUES = 2**16
MAX_SECONDS = 0.01
# So that the time and the memory of a verdict stay bounded, at about 0.2 s and 150 MB.
MAX_POINTS = 2**21


class Innovations(NamedTuple):
    """Of the series from ``start`` on.

    Attributes
    ----------
    series
        The series less its typical mean and its lines, before any differences. NaN at the gaps.
    values
        The standardised errors of prediction at each time, or NaN, averaged over ``processes``.
    segments
        Where each stands in those two.
    """

    start: int
    series: Array
    values: Array
    segments: list[slice]
    processes: Processes
    sigma: float

    @property
    def known(self) -> Array:
        """The values without the NaN."""
        missing = np.isnan(self.values)
        return self.values[~missing] if missing.any() else self.values

    def differences(self, series: Array, differencing: Differencing) -> list[Array]:
        """Of each segment of a series like this one's. They start `Differencing.degree` points later."""
        return [differencing.apply(series[segment]) for segment in self.segments]


def few_draws(window: Window) -> Array:
    """The rows of as many draws as can filter the series in a moment."""
    total = len(window.posterior)
    count = min(MAX_DRAWS, total, MAX_VALUES / len(window.values), MAX_SECONDS / window.work_per_draw)
    return evenly_spaced(max(1, int(count)), total)


def innovations_from(posterior: Posterior, start: int) -> Innovations:
    """Under a right model they are independent and standard normal."""
    window = Window(posterior, start)
    processes = posterior.processes.take(few_draws(window))
    sigma = float(np.median(posterior.sigma))
    left = posterior.less_mean()[start:].copy()
    series = np.broadcast_to(left / sigma, (len(processes), len(left)))
    predicted = window.predicted(one_step, processes, series)
    errors = series - predicted.mean
    errors /= predicted.sd
    values = errors.mean(axis=0)
    if posterior.is_segmented:
        is_known = np.zeros(len(values), bool)
        is_known[window.predictable(one_step)] = True
        values[~is_known] = np.nan
    return Innovations(start, left, values, list(window.segments.values()), processes, sigma)


@once_per_posterior
def innovations(posterior: Posterior) -> Innovations:
    """Those by which a fit is judged: of the end of a series with over `MAX_POINTS` values."""
    if posterior.observed <= MAX_POINTS:
        return innovations_from(posterior, 0)
    start = len(posterior.seen) - MAX_POINTS
    while (missing := MAX_POINTS - np.count_nonzero(posterior.seen[start:])) > MAX_POINTS // 2:
        start -= int(missing)
    return innovations_from(posterior, start)


def all_innovations(posterior: Posterior) -> Innovations:
    """Of the whole series, however long."""
    return innovations(posterior) if posterior.observed <= MAX_POINTS else innovations_from(posterior, 0)


def times_of(posterior: Posterior) -> pd.Index:
    """The series' own index. That of segments has their numbers, from 0, as a first level."""
    times = posterior.axis.index
    if not posterior.is_segmented:
        return times
    _, numbers = time_labels(posterior.observations)["segment"]
    return pd.MultiIndex.from_arrays([numbers, times], names=["segment", times.name])


def residual_series(posterior: Posterior) -> pd.Series:
    """The result of `Fit.residuals`."""
    return pd.Series(all_innovations(posterior).values, times_of(posterior), name="residual", copy=True)


def completed(posterior: Posterior) -> Array:
    """`Innovations.series` with one draw in its gaps. Zeros there would spread power over all frequencies."""
    own = innovations(posterior)
    if posterior.seen.all():
        return own.series
    rng = posterior.generator(Stream.IMPUTE)
    window = Window(posterior, own.start)
    return own.sigma * window.filled(own.processes.take(slice(1)), own.series[None] / own.sigma, rng)[0]


def line_values(posterior: Posterior, start: int) -> Array | float:
    """What the lines add to the series at each time from ``start`` on, gaps included."""
    if not posterior.mean_model.lines:
        return 0.0
    pieces = []
    for number in range(len(posterior.observations.segments)):
        own = posterior.segment(number)
        from_middle = np.arange(own.axis.length) - middle_of(own)
        total = np.zeros(len(from_middle))
        for line, terms in line_terms(own):
            for draws, regressor in zip(terms.values(), line.regressors(from_middle), strict=True):
                total += np.median(draws) * regressor
        pieces.append(total)
    return np.concatenate(pieces)[start:]
