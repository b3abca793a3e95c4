"""Questions to the spectrum: peaks, band power, autocovariance, impulse response and roots."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.posterior import Posterior
from armaspec.errors import InputError
from armaspec.process import moments
from armaspec.process.grids import NODES, WEIGHTS
from armaspec.process.kernels.curves import band_integrals, highest_peaks
from armaspec.types import Array
from armaspec.validation import as_vector, probability, whole

MOST_VALUES = 2**24


def angular_band(posterior: Posterior, band: Any) -> tuple[float, float]:
    edges, nyquist = as_vector(band, "The band"), posterior.axis.fs / 2
    if len(edges) != 2 or not 0 <= edges[0] < edges[1] <= nyquist * (1 + 1e-9):
        raise InputError(
            f"A band is (low, high) with 0 <= low < high <= fs/2 = {nyquist:g} "
            f"{posterior.axis.frequency_label}, not {band!r}."
        )
    return np.pi * edges[0] / nyquist, min(np.pi, np.pi * edges[1] / nyquist)


def peak(posterior: Posterior, band: Any) -> xr.Dataset:
    axis, count = posterior.axis, len(posterior.sigma)
    low, high = (0.0, np.pi) if band is None else angular_band(posterior, band)
    omega, height = np.full(count, np.nan), np.zeros(count)
    highest_peaks(posterior.roots, posterior.ar.shape[1], low, high, omega, height)
    frequency, share = omega / (2 * np.pi) * axis.fs, float(np.mean(height > 0))
    height = np.where(height > 0, 2 * posterior.sigma**2 * height / axis.fs, np.nan)
    variables = {
        "frequency": posterior.labelled(frequency).assign_attrs(units=axis.frequency_label),
        "period": posterior.labelled(1 / frequency).assign_attrs(units=axis.period_label),
        "height": posterior.labelled(height),
    }
    return xr.Dataset(variables, attrs={"probability": share})


def band_power(posterior: Posterior, band: Any) -> xr.DataArray:
    power = np.zeros(len(posterior.sigma))
    band_integrals(
        posterior.roots, posterior.ar.shape[1], *angular_band(posterior, band), NODES, WEIGHTS, power
    )
    return posterior.labelled(power * posterior.sigma**2 / np.pi).rename("band_power")


def intervals(values: Array, prob: float) -> dict[str, Array]:
    """Over the first axis."""
    prob = probability(prob)
    lower, median, upper = np.quantile(values, [0.5 - prob / 2, 0.5, 0.5 + prob / 2], axis=0)
    return {"mean": values.mean(axis=0), "median": median, "lower": lower, "upper": upper}


def by_lag(
    posterior: Posterior, function: Callable[[Posterior, int], Array], lags: int, prob: float
) -> xr.Dataset:
    lags = whole(lags, "lags", 0, 10_000)
    kept = posterior.thinned(MOST_VALUES // (lags + 1))
    columns = {name: ("lag", values) for name, values in intervals(function(kept, lags), prob).items()}
    return xr.Dataset(columns, {"lag": np.arange(lags + 1)}, {"prob": prob, "draws": len(kept.sigma)})


def autocovariances(posterior: Posterior, lags: int) -> Array:
    return posterior.sigma[:, None] ** 2 * moments.autocovariance(posterior.pacf, posterior.ar.shape[1], lags)


def impulse_responses(posterior: Posterior, lags: int) -> Array:
    return moments.impulse_response(posterior.ar, posterior.ma, lags)


def roots(posterior: Posterior, prob: float) -> xr.Dataset:
    p, q = posterior.ar.shape[1], posterior.ma.shape[1]
    labels = [f"ar{k + 1}" for k in range(p)] + [f"ma{k + 1}" for k in range(q)]
    frequency = np.abs(np.angle(posterior.roots)) / (2 * np.pi) * posterior.axis.fs
    variables = {
        name if statistic == "median" else f"{name}_{statistic}": ("root", values)
        for name, draws in [("modulus", np.abs(posterior.roots)), ("frequency", frequency)]
        for statistic, values in intervals(draws, prob).items()
        if statistic != "mean"
    }
    draws = posterior.labelled(posterior.roots, root=np.array(labels, dtype=object))
    return xr.Dataset({**variables, "real": draws.real, "imag": draws.imag}, attrs={"prob": prob})
