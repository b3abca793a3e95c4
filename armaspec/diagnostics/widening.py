"""The uncertainty that the Gaussian likelihood leaves out, if innovations are heavy-tailed or clustered.

The spectrum's level is the mean of the squared innovations, so it is as uncertain as they really are. Its
shape rests on their products at short lags, which vary more only if large innovations cluster.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from armaspec.diagnostics.innovations import innovations
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.periodogram import autocorrelations
from armaspec.process.grids import midpoints
from armaspec.results.posterior import Posterior, Stream
from armaspec.types import Array

# Fewer innovations say nothing of their tails.
MIN_POINTS = 20
# The variance of a squared standard normal.
GAUSSIAN_VARIANCE = 2.0
# A normal sample's excess kurtosis passes a/√n + b/n about 3 times in 1,000, for n from 50 up.
KURTOSIS_NOISE = 14.0
KURTOSIS_SKEW = 50.0
# The lags that decide the shape of most spectra.
CLUSTER_LAGS = 8
# In standard errors. The statistic is skewed, so independent innovations pass this about 3 times in 1,000.
CLUSTER_ALARM = 3.5
# Beyond this correlation between batches, the record holds too few independent ones to estimate it.
MAX_BATCH_CORRELATION = 0.8
# A long record shows departures that would widen its level's interval by under 5%.
MIN_EXCESS = 0.1
# Enough for a median to two digits.
FREQUENCIES_FOR_FACTOR = 32


class Widening(NamedTuple):
    """What the innovations call for. The defaults change nothing.

    Attributes
    ----------
    level_sd
        Of a normal term to add to the log spectrum, the same at every frequency.
    clustering
        The factor on the variance of the spectrum's shape.
    kurtosis
        Of the innovations. It is 3 for normal ones.
    """

    level_sd: float = 0.0
    clustering: float = 1.0
    kurtosis: float = 3.0

    @property
    def is_needed(self) -> bool:
        """Whether it changes anything."""
        return self.level_sd > 0 or self.clustering > 1


def clustering_of(errors: Array, squares: Array) -> float:
    """The mean product of squares, of mean 1, at short lags. It is 1 unless it is clearly more."""
    recent = np.convolve(squares[:-1], np.full(CLUSTER_LAGS, 1 / CLUSTER_LAGS), "valid")
    excess = np.dot(squares[CLUSTER_LAGS:] - 1, recent - 1) / len(recent)
    # Normal errors that a wrong order leaves correlated have correlated squares too.
    excess -= GAUSSIAN_VARIANCE * np.mean(autocorrelations(errors, CLUSTER_LAGS) ** 2)
    error = max(squares.var(), GAUSSIAN_VARIANCE) / np.sqrt(len(recent) * CLUSTER_LAGS)
    return 1 + float(excess) if excess > max(CLUSTER_ALARM * error, MIN_EXCESS / 2) else 1.0


def persistence_factor(deviations: Array) -> float:
    """How much the correlation of neighbours, taken as that of an AR(1), adds to the variance of a mean."""
    correlation = np.dot(deviations[1:], deviations[:-1]) / max(np.dot(deviations, deviations), 1e-300)
    correlation = np.clip(correlation, 0, MAX_BATCH_CORRELATION)
    return float((1 + correlation) / (1 - correlation))


def batch_variance(squares: Array) -> float:
    """n times the variance of their mean, from the means of √n consecutive batches."""
    length = int(np.sqrt(len(squares)))
    means = squares[: len(squares) // length * length].reshape(-1, length).mean(axis=1)
    return length * float(means.var(ddof=1)) * persistence_factor(means - means.mean())


def widening_for(errors: Array) -> Widening:
    """From standardised innovations in their order, without gaps."""
    count = len(errors)
    if count < MIN_POINTS or not errors.any():
        return Widening()
    squares = errors**2
    squares /= squares.mean()
    variance = float(squares.var())
    kurtosis = variance + 1
    clustering = clustering_of(errors, squares)
    if clustering > 1:
        variance = max(variance, batch_variance(squares))
    elif variance - GAUSSIAN_VARIANCE < KURTOSIS_NOISE / np.sqrt(count) + KURTOSIS_SKEW / count:
        return Widening(kurtosis=kurtosis)
    excess = variance - GAUSSIAN_VARIANCE
    level_sd = float(np.sqrt(excess / count)) if excess > MIN_EXCESS * GAUSSIAN_VARIANCE else 0.0
    return Widening(level_sd, clustering, kurtosis)


@once_per_posterior
def widening(posterior: Posterior) -> Widening:
    """Of this fit."""
    own = innovations(posterior)
    needed = widening_for(own.known)
    share_judged = np.count_nonzero(posterior.seen[own.start :]) / posterior.observed
    return needed._replace(level_sd=needed.level_sd * float(np.sqrt(share_judged)))


class Widener(NamedTuple):
    """Widens the draws of one posterior: each one's log σ², a term for its level, and the shape's stretch."""

    log_variance: Array
    level: Array
    stretch: float

    @classmethod
    def of(cls, posterior: Posterior, rows: Array | slice = slice(None)) -> "Widener | None":
        """For these draws, or None if the innovations do not call for it."""
        needed = widening(posterior)
        if not needed.is_needed:
            return None
        log_variance = 2 * np.log(posterior.sigma[rows])
        scores = ndtri((np.arange(len(log_variance)) + 0.5) / len(log_variance))
        level = needed.level_sd * posterior.generator(Stream.CHECKS).permutation(scores)
        return cls(log_variance, level, float(np.sqrt(needed.clustering)))

    def widen_logs(self, logs: Array) -> Array:
        """Logarithms of a density or a power, with the draws on the last axis."""
        if self.stretch == 1:
            return logs + self.level
        shape = logs - self.log_variance
        return logs + self.level + (self.stretch - 1) * (shape - shape.mean(axis=-1, keepdims=True))

    def widen(self, values: Array) -> Array:
        """Draws of a density or a power, on the last axis."""
        if self.stretch == 1:
            return values * np.exp(self.level)
        return np.exp(self.widen_logs(np.log(values)))


def widened(posterior: Posterior, values: Array) -> Array:
    """All the draws of a power or a density of the background, widened if the innovations call for it."""
    widener = Widener.of(posterior)
    return values if widener is None else widener.widen(values)


@once_per_posterior
def widening_factor(posterior: Posterior) -> float:
    """How many times as wide as the posterior's the bands are, on the log scale, at a typical frequency."""
    widener = Widener.of(posterior)
    if widener is None:
        return 1.0
    logs = np.log(posterior.density(midpoints(FREQUENCIES_FOR_FACTOR)))
    return max(1.0, float(np.median(widener.widen_logs(logs).std(axis=1) / logs.std(axis=1))))
