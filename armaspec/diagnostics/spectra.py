"""The Bayesian spectral density, with its bands and its Monte Carlo error."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.curves import (
    ESTIMATORS,
    CurveSummary,
    blocks,
    estimate_curve,
    point_estimate,
    relative_error,
    summarise_curves,
)
from armaspec.diagnostics.frequencies import angular, checked_frequencies
from armaspec.diagnostics.lines import line_draws, line_shapes, resolution
from armaspec.diagnostics.widening import Widener, widening, widening_factor
from armaspec.errors import InputError
from armaspec.results.posterior import Posterior
from armaspec.results.tree import one_sided_density
from armaspec.types import Array
from armaspec.validation import one_of, probability

# 1 GB.
MAX_VALUES = 2**27
# In units of the resolution. The series tells nothing of frequencies this near to 0 or to fs/2.
UNRESOLVED = 1 / 16
TIMES = {1: "once", 2: "twice"}


def background_estimate(posterior: Posterior, omega: Array, estimator: str) -> Array:
    """The estimate without the lines, per cycle per sample."""
    return estimate_curve(lambda part: posterior.density(omega[part]), len(omega), len(posterior), estimator)


@dataclass(frozen=True)
class Densities:
    """Each draw's density with its lines, per cycle per unit of time, at slices of some frequencies."""

    posterior: Posterior
    freq: Array

    @cached_property
    def line_shapes(self) -> Array:
        """Of shape (frequency, line), per cycle per unit of time."""
        fs = self.posterior.axis.fs
        return line_shapes(self.posterior, self.freq / fs) / fs

    @cached_property
    def _line_power(self) -> Array:
        return line_draws(self.posterior).power

    @cached_property
    def _widener(self) -> Widener | None:
        return Widener.of(self.posterior)

    def _background(self, part: slice) -> Array:
        axis = self.posterior.axis
        gain = self.posterior.processes.gain(angular(self.freq[part], axis))
        return one_sided_density(gain, self.posterior.sigma, axis.fs)

    def _with_lines(self, part: slice, background: Array) -> Array:
        shapes = self.line_shapes[part]
        return background + shapes @ self._line_power.T if shapes.any() else background

    def exact(self, part: slice) -> Array:
        """Of shape (frequency, draw)."""
        return self._with_lines(part, self._background(part))

    def widened(self, part: slice, exact: Array | None = None) -> Array:
        """With the background widened, if the innovations call for it. ``exact`` saves work."""
        if self._widener is None:
            return self.exact(part) if exact is None else exact
        background = self._background(part) if exact is None or self.line_shapes[part].any() else exact
        return self._with_lines(part, self._widener.widen(background))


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


def steadied_at_ends(posterior: Posterior, freq: Array, summary: CurveSummary) -> CurveSummary:
    """At a unit root even a capped mean varies between seeds. It may not exceed the estimate just inside."""
    fs = posterior.axis.fs
    margin = UNRESOLVED * resolution(posterior) * fs
    inside = np.clip(freq, margin, fs / 2 - margin)
    chosen = summary.capped & (inside != freq)
    density = summary.density.copy()
    limit = background_estimate(posterior, angular(inside[chosen], posterior.axis), "mean") / fs
    density[chosen] = np.minimum(density[chosen], np.maximum(limit, summary.bands.lower[chosen]))
    return summary._replace(density=density, mcse=summary.mcse * (density / summary.density))


def spectrum(posterior: Posterior, freq: Any, estimator: str, prob: float, widen: bool = True) -> xr.Dataset:
    """The result of `Fit.spectrum`."""
    estimator = one_of(estimator, "estimator", ESTIMATORS)
    prob = probability(prob)
    freq = checked_frequencies(posterior, freq)
    axis = posterior.axis
    densities = Densities(posterior, freq)
    widen = widen and widening(posterior).is_needed
    summary = summarise_curves(
        densities.exact, len(freq), len(posterior), estimator, prob, densities.widened if widen else None
    )
    if estimator == "mean":
        summary = steadied_at_ends(posterior, freq, summary)
    background = summary.density.copy()
    at_lines = densities.line_shapes.any(axis=1)
    background[at_lines] = background_estimate(posterior, angular(freq[at_lines], axis), estimator) / axis.fs
    columns = {
        "density": summary.density,
        **summary.bands._asdict(),
        "mcse": summary.mcse,
        "pareto_k": summary.pareto_k,
        "capped": summary.capped,
        "background": background,
    }
    attributes = {
        "estimator": estimator,
        "prob": prob,
        "widening": widening_factor(posterior) if widen else 1.0,
    }
    return xr.Dataset(
        {name: ("freq", values) for name, values in columns.items()},
        {"freq": ("freq", freq, {"units": axis.frequency_label})},
        describe(posterior) | attributes,
    )


def mean_relative_errors(posterior: Posterior, freq: Array) -> Array:
    """``mcse`` over ``density`` of the mean `spectrum`, without the work of its bands and tails."""
    densities = Densities(posterior, freq)
    errors = np.empty(len(freq))
    for part in blocks(len(freq), len(posterior)):
        values = densities.exact(part)
        ordered = np.sort(values, axis=1)
        errors[part] = relative_error(values, ordered, point_estimate(ordered, "mean"), "mean")
    return errors


def spectrum_draws(posterior: Posterior, freq: Any) -> xr.DataArray:
    """The result of `Fit.spectrum_draws`."""
    freq = checked_frequencies(posterior, freq)
    if len(freq) * len(posterior) > MAX_VALUES:
        raise InputError("That many draws × frequencies need over 1 GB. Ask for fewer frequencies.")
    densities = Densities(posterior, freq)
    density = np.empty((len(freq), len(posterior)))
    for part in blocks(*density.shape):
        density[part] = densities.exact(part)
    return posterior.labelled(density.T, freq=freq).rename("density").assign_attrs(describe(posterior))
