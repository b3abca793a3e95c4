"""The Bayesian spectral density, with its bands and its Monte Carlo error."""

from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.curves import ESTIMATORS, Curves, blocks, estimate_curve, summarise_curves
from armaspec.diagnostics.frequencies import angular, checked_frequencies
from armaspec.diagnostics.lines import line_draws, line_shapes
from armaspec.errors import InputError
from armaspec.results.posterior import Posterior
from armaspec.types import Array
from armaspec.validation import one_of, probability

# 1 GB.
MAX_VALUES = 2**27
TIMES = {1: "once", 2: "twice"}


def background_estimate(posterior: Posterior, omega: Array, estimator: str) -> Array:
    """The estimate without the lines, per cycle per sample."""
    return estimate_curve(lambda part: posterior.density(omega[part]), len(omega), len(posterior), estimator)


def density_curves(posterior: Posterior, freq: Array) -> Curves:
    """Each draw's density at these frequencies, with its lines, per cycle per unit of time."""
    axis = posterior.axis
    omega = angular(freq, axis)
    shapes = line_shapes(posterior, freq / axis.fs)
    power = line_draws(posterior).power

    def curves(part: slice) -> Array:
        density = posterior.density(omega[part])
        if shapes[part].any():
            density += shapes[part] @ power.T
        density /= axis.fs
        return density

    return curves


def series_name(posterior: Posterior) -> str:
    """Of the series that was modelled, before any differences."""
    name = posterior.observations.name
    return f"log of {name}" if posterior.is_logarithm else name


def subject(posterior: Posterior) -> str:
    """What the spectrum is of, such as "log of flow, differenced once"."""
    differencing = posterior.differencing
    differences = []
    if differencing.ordinary:
        differences.append(TIMES[differencing.ordinary])
    if differencing.seasonal:
        differences.append(f"{TIMES[differencing.seasonal]} at lag {differencing.period}")
    series = series_name(posterior)
    return f"{series}, differenced {' and '.join(differences)}" if differences else series


def describe(posterior: Posterior) -> dict[str, Any]:
    """Attributes that say what a result is of. netCDF can hold each."""
    return {
        "series": subject(posterior),
        "transform": posterior.settings["transform"] or "none",
        "d": posterior.differencing.ordinary,
        "seasonal_d": posterior.differencing.seasonal,
        "fs": posterior.axis.fs,
        "frequency_unit": posterior.axis.frequency_label,
    }


def spectrum(posterior: Posterior, freq: Any, estimator: str, prob: float) -> xr.Dataset:
    """The result of `Fit.spectrum`."""
    estimator = one_of(estimator, "estimator", ESTIMATORS)
    prob = probability(prob)
    freq = checked_frequencies(posterior, freq)
    axis = posterior.axis
    summary = summarise_curves(density_curves(posterior, freq), len(freq), len(posterior), estimator, prob)
    background = summary.density.copy()
    at_lines = line_shapes(posterior, freq / axis.fs).any(axis=1)
    background[at_lines] = background_estimate(posterior, angular(freq[at_lines], axis), estimator) / axis.fs
    columns = summary._asdict() | {"background": background}
    return xr.Dataset(
        {name: ("freq", values) for name, values in columns.items()},
        {"freq": ("freq", freq, {"units": axis.frequency_label})},
        describe(posterior) | {"estimator": estimator, "prob": prob},
    )


def spectrum_draws(posterior: Posterior, freq: Any) -> xr.DataArray:
    """The result of `Fit.spectrum_draws`."""
    freq = checked_frequencies(posterior, freq)
    if len(freq) * len(posterior) > MAX_VALUES:
        raise InputError("That many draws × frequencies need over 1 GB. Ask for fewer frequencies.")
    curves = density_curves(posterior, freq)
    density = np.empty((len(freq), len(posterior)))
    for part in blocks(*density.shape):
        density[part] = curves(part)
    return posterior.labelled(density.T, freq=freq).rename("density").assign_attrs(describe(posterior))


def ratio_bands(posterior: Posterior, reference: Posterior, freq: Array, prob: float) -> dict[str, Array]:
    """Pointwise and simultaneous bands of one spectrum over another, from independent draws of each."""
    count = len(reference)
    own = np.linspace(0, len(posterior) - 1, count).round().astype(int)
    partners = np.random.default_rng(0).permutation(count)
    above = density_curves(posterior, freq)
    below = density_curves(reference, freq)

    def ratios(part: slice) -> Array:
        return above(part)[:, own] / below(part)[:, partners]

    summary = summarise_curves(ratios, len(freq), count, "median", prob)._asdict()
    return {name: summary[name] for name in ("lower", "upper", "band_lower", "band_upper")}
