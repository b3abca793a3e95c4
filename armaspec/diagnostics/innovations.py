"""The series less its mean, and its innovations: what the past of the series does not predict."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.diagnostics.lines import line_terms, middle_of
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.window import Window, one_step
from armaspec.process.batch import Processes
from armaspec.process.batch.model import evenly_spaced
from armaspec.results.posterior import Posterior, Stream
from armaspec.results.tree import time_labels
from armaspec.types import Array

# A mean over this many draws adds 3% to the posterior's own variance of an innovation.
MAX_DRAWS = 32
# Every fit pays for this. A long series gets fewer draws, which by then hardly differ.
MAX_VALUES = 2**16
MAX_SECONDS = 0.01


class Innovations(NamedTuple):
    """Standardised errors of prediction at each time, or NaN, averaged over ``processes``."""

    values: Array
    processes: Processes
    sigma: float

    @property
    def known(self) -> Array:
        """Without the NaN."""
        missing = np.isnan(self.values)
        return self.values[~missing] if missing.any() else self.values


@once_per_posterior
def less_mean(posterior: Posterior) -> Array:
    """The series less its typical mean and its lines, before any differences. NaN at the gaps. Read-only."""
    left = posterior.less_mean()
    left.flags.writeable = False
    return left


def differenced_segments(posterior: Posterior, series: Array) -> list[Array]:
    """Each segment's differences, which start `Differencing.degree` points after it."""
    return [posterior.differencing.apply(series[segment]) for segment in posterior.observations.segments]


def few_draws(window: Window) -> Array:
    """The rows of as many draws as can filter the series in a moment."""
    total = len(window.posterior)
    count = min(MAX_DRAWS, total, MAX_VALUES / len(window.values), MAX_SECONDS / window.work_per_draw)
    return evenly_spaced(max(1, int(count)), total)


@once_per_posterior
def innovations(posterior: Posterior) -> Innovations:
    """Under a right model they are independent and standard normal."""
    window = Window(posterior)
    processes = posterior.processes.take(few_draws(window))
    sigma = float(np.median(posterior.sigma))
    series = np.broadcast_to(less_mean(posterior) / sigma, (len(processes), len(window.values)))
    predicted = window.predicted(one_step, processes, series)
    errors = series - predicted.mean
    errors /= predicted.sd
    values = errors.mean(axis=0)
    if posterior.is_segmented:
        is_known = np.zeros(len(values), bool)
        is_known[window.predictable(one_step)] = True
        values[~is_known] = np.nan
    return Innovations(values, processes, sigma)


def times_of(posterior: Posterior) -> pd.Index:
    """The series' own index. That of segments has their numbers, from 0, as a first level."""
    times = posterior.axis.index
    if not posterior.is_segmented:
        return times
    _, numbers = time_labels(posterior.observations)["segment"]
    return pd.MultiIndex.from_arrays([numbers, times], names=["segment", times.name])


def residual_series(posterior: Posterior) -> pd.Series:
    """The result of `Fit.residuals`."""
    return pd.Series(innovations(posterior).values, times_of(posterior), name="residual", copy=True)


def completed(posterior: Posterior) -> Array:
    """`less_mean` with one draw in its gaps. Zeros there would spread power over all frequencies."""
    series = less_mean(posterior)
    if posterior.seen.all():
        return series
    own = innovations(posterior)
    rng = posterior.generator(Stream.IMPUTE)
    return (
        own.sigma * Window(posterior).filled(own.processes.take(slice(1)), series[None] / own.sigma, rng)[0]
    )


def line_values(posterior: Posterior) -> Array | float:
    """What the lines add to the series at each time, gaps included."""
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
    return np.concatenate(pieces)
