"""The raw periodogram and autocorrelations of a series less its mean."""

from itertools import islice
from math import ceil
from typing import NamedTuple

import numpy as np

from armaspec.diagnostics.lines import first_line_column
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# More dots than a picture has pixels across only hide the curve.
MAX_POINTS = 2000


class Periodogram(NamedTuple):
    """In the units of the spectrum. ``averaged`` says whether neighbours were pooled to keep them few."""

    freq: Array
    power: Array
    averaged: bool


def ordinates(residuals: Array, count: int) -> Array:
    """One-sided, per cycle per sample, at `fourier_frequencies`. ``count`` values are not gaps."""
    inside = slice(1, (residuals.shape[-1] + 1) // 2)
    return 2 * np.abs(np.fft.rfft(residuals)[..., inside]) ** 2 / max(count, 1)


def fourier_frequencies(length: int, fs: float) -> Array:
    """Those strictly between 0 and fs/2."""
    return np.arange(1, (length + 1) // 2) / length * fs


def autocorrelations(residuals: Array, lags: int) -> Array:
    """At lags 1 to ``lags``, along the last axis."""
    products = [np.vecdot(residuals[..., lag:], residuals[..., :-lag]) for lag in range(1, lags + 1)]
    return np.stack(products, -1) / np.maximum(np.vecdot(residuals, residuals), 1e-300)[..., None]


def pooled(values: Array, max_count: int) -> Array:
    """Means of neighbouring values on the last axis, so that at most about ``max_count`` are left."""
    width = max(1, ceil(values.shape[-1] / max_count))
    count = values.shape[-1] // width
    return values[..., : count * width].reshape(*values.shape[:-1], count, width).mean(axis=-1)


def modelled_series(posterior: Posterior) -> Array:
    """What the spectrum is of: the series less its typical mean, lines kept, and differenced. NaN at gaps."""
    observations = posterior.observations
    length = len(observations.values)
    left = posterior.differencing.apply(observations.values).copy()
    regressors = posterior.mean_model.regressors(observations.exog, length, differenced=True)
    coefficients = np.median(posterior.beta, axis=0)
    for coefficient, regressor in islice(
        zip(coefficients, regressors, strict=True), first_line_column(posterior)
    ):
        left -= coefficient * regressor
    if posterior.varying_mean is not None:
        left -= posterior.differencing.apply(posterior.varying_mean[:, :length].mean(axis=0))
    return left


def periodogram(posterior: Posterior) -> Periodogram:
    """For a picture."""
    series = modelled_series(posterior)
    fs = posterior.axis.fs
    freq = fourier_frequencies(len(series), fs)
    power = ordinates(np.nan_to_num(series), int(np.isfinite(series).sum())) / fs
    return Periodogram(pooled(freq, MAX_POINTS), pooled(power, MAX_POINTS), len(freq) > MAX_POINTS)
