"""Equal mixtures of normal laws: one mixture in each column of a (draw, time) `Normal`."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from armaspec.process.batch import Normal
from armaspec.types import Array

# Bisection alone would reach the last digit within this many steps.
MAX_ITERATIONS = 60
LEVEL_TOLERANCE = 1e-7


class Moments(NamedTuple):
    """Of each column."""

    mean: Array
    sd: Array


def mixture_moments(laws: Normal) -> Moments:
    """The mean and the standard deviation."""
    return Moments(laws.mean.mean(axis=0), np.sqrt(laws.mean.var(axis=0) + np.mean(laws.sd**2, axis=0)))


def mixture_quantile(laws: Normal, level: float) -> Array:
    """By Newton's method, kept inside a bracket."""
    own = laws.mean + ndtri(level) * laws.sd
    low = own.min(axis=0)
    high = own.max(axis=0)
    point = np.median(own, axis=0)
    for _ in range(MAX_ITERATIONS):
        z = (point - laws.mean) / laws.sd
        excess = ndtr(z).mean(axis=0) - level
        if np.abs(excess).max() < LEVEL_TOLERANCE:
            break
        low = np.where(excess < 0, point, low)
        high = np.where(excess > 0, point, high)
        density = np.mean(np.exp(-(z**2) / 2) / laws.sd, axis=0) / np.sqrt(2 * np.pi)
        newton = point - excess / np.maximum(density, 1e-300)
        point = np.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
    return point


def exponential_moments(laws: Normal, trimmed: float) -> Moments:
    """The mean and standard deviation of exp(x), given that x is not in the top share ``trimmed``."""
    top = mixture_quantile(laws, 1 - trimmed)
    z = (top - laws.mean) / laws.sd
    log_mass = logsumexp(log_ndtr(z), axis=0)

    def log_moment(power: int) -> Array:
        """Of exp(x − top)."""
        tilt = power * laws.sd
        return logsumexp(tilt**2 / 2 - tilt * z + log_ndtr(z - tilt), axis=0) - log_mass

    log_mean = log_moment(1)
    mean = np.exp(top + log_mean)
    return Moments(mean, mean * np.sqrt(np.maximum(np.expm1(log_moment(2) - 2 * log_mean), 0)))
