"""Values that were not observed: those ahead, and those in the gaps."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from armaspec.diagnostics.features import intervals
from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.window import Window
from armaspec.process.conditional import fill_gaps, one_step
from armaspec.series import future_exog
from armaspec.types import Array, Seed
from armaspec.validation import probability, whole

MOST_STEPS = 100_000
MOST_VALUES = 2**23
MOST_WORK = 2**27
SHORT = 1000


def needed_history(posterior: Posterior) -> Array:
    """For each draw, how many of the last points still bear on the future, to machine precision."""
    values, p = posterior.observations.values, posterior.ar.shape[1]
    if len(values) <= SHORT:
        return np.full(len(posterior.sigma), len(values))
    # Without gaps only the MA roots have a memory.
    gaps = posterior.observed < len(values)
    slowest = np.abs(posterior.roots[:, 0 if gaps else p :]).max(axis=1, initial=0)
    count = np.minimum(p + 50 + (160 if gaps else 40) / np.maximum(1 - slowest, 1e-9), posterior.observed)
    return len(values) - np.flatnonzero(~np.isnan(values))[-count.astype(int)] if gaps else count.astype(int)


def forecast(posterior: Posterior, steps: int, exog: Any, prob: float) -> xr.Dataset:
    steps, prob = whole(steps, "steps", 1, MOST_STEPS), probability(prob)
    future, axis = future_exog(posterior.observations, exog, steps), posterior.axis
    times = axis.future(steps)
    posterior = posterior.thinned(MOST_VALUES // steps)
    history = needed_history(posterior)
    window = Window.of(posterior, axis.length - int(history.max()), future)
    means, spreads = np.empty((2, len(history), steps))
    for index, pacf, p in posterior.each():
        recent, sigma = slice(-history[index] - steps, None), posterior.sigma[index]
        mean = posterior.beta[index] @ window.regressors[:, recent]
        centre, spread = one_step(pacf, p, window.d, window.values[recent] - mean)
        means[index], spreads[index] = mean[-steps:] + centre[-steps:], sigma * spread[-steps:]
    columns = {
        "mean": means.mean(axis=0),
        "lower": mixture_quantile(means, spreads, 0.5 - prob / 2),
        "upper": mixture_quantile(means, spreads, 0.5 + prob / 2),
        "sd": np.sqrt(means.var(axis=0) + np.mean(spreads**2, axis=0)),
    }
    return xr.Dataset(
        {name: ("time", values) for name, values in columns.items()},
        {"time": axis.coordinate(times).rename("time")},
        {"prob": prob, "series": posterior.observations.name, "draws": len(history)},
    )


def mixture_quantile(means: Array, spreads: Array, level: float) -> Array:
    """Of an equal mixture of normals in each column, by Newton's method kept inside a bracket."""
    own = means + ndtri(level) * spreads
    low, high, point = own.min(axis=0), own.max(axis=0), np.median(own, axis=0)
    for _ in range(60):
        z = (point - means) / spreads
        excess = ndtr(z).mean(axis=0) - level
        if np.abs(excess).max() < 1e-7:
            break
        low, high = np.where(excess < 0, point, low), np.where(excess > 0, point, high)
        newton = point - excess * np.sqrt(2 * np.pi) / np.mean(np.exp(-(z**2) / 2) / spreads + 1e-300, axis=0)
        point = np.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
    return point


def impute(posterior: Posterior, prob: float, seed: Seed) -> xr.Dataset:
    values, rng = posterior.observations.values, posterior.generator(1, seed)
    gaps = np.flatnonzero(np.isnan(values))
    posterior = posterior.thinned(max(100, min(MOST_VALUES // max(1, len(gaps)), MOST_WORK // len(values))))
    window, draws = Window.of(posterior), np.empty((len(posterior.sigma), len(gaps)))
    for index, series, mean, sigma in window.each() if len(gaps) else ():
        draws[index] = mean[gaps] + sigma * fill_gaps(*series, rng)[gaps]
    columns = {name: ("time", column) for name, column in intervals(draws, prob).items()}
    return xr.Dataset(
        {**columns, "draws": posterior.labelled(draws, time=window.times(gaps))}, attrs={"prob": prob}
    )
