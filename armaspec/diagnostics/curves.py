"""Estimates, bands and Monte Carlo errors from draws of a positive curve."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from armaspec.diagnostics.quantiles import Interval, interval_levels, sorted_quantile
from armaspec.diagnostics.tails import MAX_LEVEL, mean_cap, pareto_k
from armaspec.types import Array

ESTIMATORS = ("mean", "canonical", "geometric", "median")
# 2 MB of values at a time stay in the processor's cache.
BLOCK_VALUES = 2**18

# Gives the (frequency, draw) values at a slice of the frequencies.
type Curves = Callable[[slice], Array]
# Gives those values widened, from the slice and the values.
type Widen = Callable[[slice, Array], Array]


class Estimate(NamedTuple):
    """A value at each frequency, and whether a cap stands in for a mean that a few draws carry."""

    value: Array
    capped: Array


class Bands(NamedTuple):
    """The pointwise band, and the one that holds whole curves."""

    lower: Array
    upper: Array
    band_lower: Array
    band_upper: Array


class CurveSummary(NamedTuple):
    """What `Fit.spectrum` documents, at each frequency."""

    density: Array
    bands: Bands
    mcse: Array
    pareto_k: Array
    capped: Array


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of the rows, such as frequencies with a column for each draw, small enough to bound memory."""
    size = max(1, BLOCK_VALUES // columns)
    return (slice(start, start + size) for start in range(0, rows, size))


def averaged_values(ordered: Array, estimator: str) -> Array:
    """What the estimator averages, still sorted. The median counts as on the log scale."""
    if estimator == "mean":
        return ordered
    return 1 / ordered[:, ::-1] if estimator == "canonical" else np.log(ordered)


def point_estimate(ordered: Array, estimator: str) -> Estimate:
    """From sorted rows."""
    nowhere = np.zeros(len(ordered), bool)
    if estimator == "median":
        return Estimate(sorted_quantile(ordered, 0.5), nowhere)
    averaged = averaged_values(ordered, estimator)
    mean = averaged.mean(axis=1)
    if estimator == "geometric":
        return Estimate(np.exp(mean), nowhere)
    cap = mean_cap(averaged)
    value = np.minimum(mean, cap)
    return Estimate(value if estimator == "mean" else 1 / value, mean > cap)


def estimate_curve(curves: Curves, frequencies: int, draws: int, estimator: str) -> Array:
    """The estimate alone."""
    values = np.empty(frequencies)
    for part in blocks(frequencies, draws):
        values[part] = point_estimate(np.sort(curves(part), axis=1), estimator).value
    return values


def mean_error(values: Array) -> Array:
    """The Monte Carlo error of each row's mean, from the means of consecutive batches."""
    batches = max(2, int(np.sqrt(values.shape[1]) / 1.5))
    length = values.shape[1] // batches
    means = values[:, : batches * length].reshape(len(values), batches, length).mean(axis=2)
    return means.std(axis=1, ddof=1) / np.sqrt(batches)


def relative_error(values: Array, ordered: Array, estimate: Estimate, estimator: str) -> Array:
    """The Monte Carlo error of the estimate, as a share of it. ``values`` are in the order drawn."""
    if estimator == "median":
        share = mean_error(values < estimate.value[:, None])
        width = sorted_quantile(ordered, 0.5 + share) - sorted_quantile(ordered, 0.5 - share)
        return width / (2 * estimate.value)
    if estimator == "mean" and not estimate.capped.any():
        return mean_error(values) / estimate.value
    ratios = values / estimate.value[:, None]
    if estimator == "geometric":
        return mean_error(np.log(ratios))
    if estimator == "canonical":
        ratios = 1 / ratios
    # A cap does not depend on the largest draws.
    heavy = ratios[estimate.capped]
    heavy = np.minimum(heavy, sorted_quantile(np.sort(heavy, axis=1), MAX_LEVEL)[:, None])
    ratios[estimate.capped] = heavy / heavy.mean(axis=1, keepdims=True)
    return mean_error(ratios)


def reach(values: Array, pointwise: Interval) -> Array:
    """For each draw, how far the pointwise band must stretch on the log scale to hold its whole curve."""
    median, lower, upper = pointwise
    logs = values * (1 / median[:, None])
    np.log(logs, out=logs)
    # Among very few draws, a side of the band can have no width.
    above = np.maximum(np.log(upper / median), np.finfo(float).eps)
    below = np.minimum(np.log(lower / median), -np.finfo(float).eps)
    upwards = (logs * (1 / above[:, None])).max(axis=0)
    logs *= 1 / below[:, None]
    return np.maximum(upwards, logs.max(axis=0))


class BandBuilder:
    """Gathers the bands, a block of frequencies at a time.

    The simultaneous band stretches the pointwise one about the median, on the log scale, until it holds
    the share ``prob`` of whole curves.
    """

    def __init__(self, frequencies: int, draws: int, prob: float) -> None:
        self.prob = prob
        self.quantiles = Interval(*np.empty((3, frequencies)))
        self.stretch = np.zeros(draws)

    def add(self, part: slice, values: Array, ordered: Array | None = None) -> None:
        """``ordered`` are the values with each row sorted, if the caller has them."""
        ordered = np.sort(values, axis=1) if ordered is None else ordered
        own = Interval(*(sorted_quantile(ordered, level) for level in interval_levels(self.prob)))
        for quantile, found in zip(self.quantiles, own, strict=True):
            quantile[part] = found
        np.maximum(self.stretch, reach(values, own), out=self.stretch)

    def finish(self) -> Bands:
        """Once every frequency has been added."""
        median, lower, upper = self.quantiles
        # A little more, so that rounding leaves the last curve inside.
        factor = max(1.0, np.quantile(self.stretch, self.prob, method="higher") * (1 + 1e-12))
        return Bands(lower, upper, median * (lower / median) ** factor, median * (upper / median) ** factor)


def bands_of(curves: Curves, frequencies: int, draws: int, prob: float) -> Bands:
    """The bands alone."""
    builder = BandBuilder(frequencies, draws, prob)
    for part in blocks(frequencies, draws):
        builder.add(part, curves(part))
    return builder.finish()


def summarise_curves(
    curves: Curves, frequencies: int, draws: int, estimator: str, prob: float, widen: Widen | None = None
) -> CurveSummary:
    """The estimate, its errors, and its bands, which are of the widened curves if ``widen`` is given."""
    density, mcse, shape = np.empty((3, frequencies))
    capped = np.empty(frequencies, bool)
    builder = BandBuilder(frequencies, draws, prob)
    for part in blocks(frequencies, draws):
        values = curves(part)
        ordered = np.sort(values, axis=1)
        estimate = point_estimate(ordered, estimator)
        density[part] = estimate.value
        capped[part] = estimate.capped
        mcse[part] = estimate.value * relative_error(values, ordered, estimate, estimator)
        shape[part] = pareto_k(averaged_values(ordered, estimator))
        if widen is None:
            builder.add(part, values, ordered)
        else:
            builder.add(part, widen(part, values))
    return CurveSummary(density, builder.finish(), mcse, shape, capped)
