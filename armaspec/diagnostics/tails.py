"""Heavy tails: how heavy they are, and what to report where a mean is infinite or a few draws carry it."""

import numpy as np
from scipy.special import softmax

from armaspec.diagnostics.lines import span
from armaspec.diagnostics.quantiles import sorted_quantile
from armaspec.process.batch import Processes
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# Above this Pareto k an average of draws does not settle (Vehtari and others, 2024).
UNRELIABLE_K = 0.7
# A fifth of these are the six draws of the shortest tail worth fitting.
MIN_DRAWS_FOR_TAILS = 30

# A few draws carry a mean if it exceeds, by this factor, the mean with the top 2% held at that quantile.
# A log-normal law does so once its log has sd 1.6, and a Pareto law once k is 0.63.
CLIPPED_LEVEL = 0.98
MAX_OVER_CLIPPED = 1.2
# A mean above this quantile would all but leave its own 90% interval.
MAX_LEVEL = 0.94
# Where k is well above 1, as at a unit root, those quantiles are noisy and only logarithms average well.
# A log-normal law meets this factor at sd 1.9, so the bounds above come first.
MAX_OVER_GEOMETRIC = 3.0
# From this share of draws on, the posterior's tail at a unit root is no longer negligible.
UNIT_ROOT_SHARE = 0.01
DRAWS_FOR_UNIT_ROOT = 2000


def pareto_k(ordered: Array) -> Array:
    """The shape of the right tail of each sorted row, or NaN without one.

    This is ArviZ's estimate (Zhang and Stephens, 2009), for all rows at once: ArviZ's loop over them took
    longer than the rest of a spectrum.
    """
    count = ordered.shape[1]
    if count < MIN_DRAWS_FOR_TAILS:
        return np.full(len(ordered), np.nan)
    size = int(min(3 * np.sqrt(count), count / 5))
    excess = ordered[:, -size:] - ordered[:, -size - 1, None]
    quartile = excess[:, int(size / 4 + 0.5) - 1]
    nodes = 30 + int(np.sqrt(size))
    offsets = 1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))
    with np.errstate(all="ignore"):
        # Each rate is −k/scale. The estimate averages them, weighted by their profile likelihood.
        rates = 1 / excess[:, -1:] + offsets / (3 * quartile[:, None])
        terms = -rates[:, :, None] * excess[:, None, :]
        shapes = np.log1p(terms, out=terms).mean(axis=2)
        weights = softmax(size * (np.log(-rates / shapes) - shapes - 1), axis=1)
        shape = np.log1p(-np.vecdot(rates, weights)[:, None] * excess).mean(axis=1)
    # The weak prior of Vehtari and others: ten draws' worth of k = 1/2.
    return np.where(quartile > excess[:, 0], (size * shape + 5) / (size + 10), np.nan)


def clipped_mean(ordered: Array) -> Array:
    """Of each sorted row, with its largest values held at a quantile."""
    count = ordered.shape[1]
    below = int(CLIPPED_LEVEL * (count - 1)) + 1
    return (
        ordered[:, :below].sum(axis=1) + (count - below) * sorted_quantile(ordered, CLIPPED_LEVEL)
    ) / count


def mean_cap(ordered: Array) -> Array:
    """For each sorted positive row, the largest mean that does not rest on a few draws.

    The lesser of a mean and its cap is continuous in the draws, so it has no jump from seed to seed, as a
    switch on Pareto k would have.
    """
    upper_half = ordered[:, ordered.shape[1] // 2 :]
    # The geometric mean with the lower half raised to the median, since small values do a mean no harm.
    geometric = np.sqrt(upper_half[:, 0]) * np.exp(np.log(upper_half).mean(axis=1) / 2)
    bounds = [
        MAX_OVER_CLIPPED * clipped_mean(ordered),
        sorted_quantile(ordered, MAX_LEVEL),
        MAX_OVER_GEOMETRIC * geometric,
    ]
    return np.min(bounds, axis=0)


def few_draws_carry(values: Array) -> Array:
    """Whether they carry the mean of each row of values that are not negative."""
    return values.mean(axis=1) > MAX_OVER_CLIPPED * clipped_mean(np.sort(values, axis=1))


def summed_correlations(processes: Processes) -> Array:
    """Each draw's sum of autocorrelations over all lags, on both sides."""
    return processes.gain(np.zeros(1)).ravel() / processes.autocovariance(0).ravel()


def reaches_unit_root(posterior: Posterior) -> bool:
    """Whether some draws remember for longer than the series lasts.

    The data then bound neither the level nor the variance, and their posterior moments are infinite.
    """
    sums = summed_correlations(posterior.thinned(DRAWS_FOR_UNIT_ROOT).processes)
    return bool(np.mean(sums > span(posterior)) >= UNIT_ROOT_SHARE)
