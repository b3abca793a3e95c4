"""The Bayesian spectral density, with its bands and its Monte Carlo error."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.posterior import Posterior
from armaspec.errors import InputError
from armaspec.process.grids import graded_edges
from armaspec.process.polynomials import inverse_roots
from armaspec.types import Array
from armaspec.validation import as_vector, one_of, probability

GRID = 512
BLOCK_VALUES = 2**18
LEAST_FOR_TAILS = 30

# Each estimator but the median is a mean on some scale: the way there, and the way back.
SCALES: dict[str, tuple[Any, Any]] = {
    "mean": (np.asarray, np.asarray),
    "canonical": (np.reciprocal, np.reciprocal),
    "geometric": (np.log, np.exp),
}
ESTIMATORS = (*SCALES, "median")


def blocks(count: int, draws: int) -> Iterator[slice]:
    """Slices of the frequencies, small enough to bound memory."""
    size = max(1, BLOCK_VALUES // draws)
    return (slice(start, start + size) for start in range(0, count, size))


def point_estimate(density: Array, estimator: str) -> Array:
    if estimator == "median":
        return np.median(density, axis=1)
    there, back = SCALES[estimator]
    return back(there(density).mean(axis=1))


def estimate(posterior: Posterior, omega: Array, estimator: str) -> Array:
    """The estimate alone, per cycle per sample."""
    parts = blocks(len(omega), len(posterior.sigma))
    return np.concatenate([point_estimate(posterior.density(omega[part]), estimator) for part in parts])


def default_frequencies(posterior: Posterior) -> Array:
    """Evenly spaced, but for more points at the sharp peaks of a long series. Both ends are left out."""
    typical = posterior.ar[np.linspace(0, len(posterior.ar) - 1, 5).astype(int)]
    edges = graded_edges(inverse_roots(typical), GRID, 0.5, finest=np.pi / posterior.observed * 2)
    return (edges[1:] + edges[:-1]) / (4 * np.pi) * posterior.axis.fs


def checked_frequencies(posterior: Posterior, freq: Any) -> Array:
    if freq is None:
        return default_frequencies(posterior)
    freq, nyquist = as_vector(freq, "freq"), posterior.axis.fs / 2
    if len(freq) == 0 or freq.min() < 0 or freq.max() > nyquist * (1 + 1e-9):
        raise InputError(f"freq must lie from 0 to fs/2 = {nyquist:g} {posterior.axis.frequency_label}.")
    return freq


def sorted_quantile(ordered: Array, level: Any) -> Array:
    """Of each row, at one level or at one for each row."""
    position = np.broadcast_to(np.clip(level, 0, 1) * (ordered.shape[1] - 1), len(ordered))
    rows, below = np.arange(len(ordered)), np.minimum(position.astype(int), ordered.shape[1] - 2)
    return ordered[rows, below] + (position - below) * (ordered[rows, below + 1] - ordered[rows, below])


def mean_error(values: Array) -> Array:
    """The Monte Carlo error of each row's mean, from the means of consecutive batches."""
    batches = max(2, int(np.sqrt(values.shape[1]) / 1.5))
    length = values.shape[1] // batches
    means = values[:, : batches * length].reshape(len(values), batches, length).mean(axis=2)
    return means.std(axis=1, ddof=1) / np.sqrt(batches)


def pareto_k(ordered: Array) -> Array:
    """Of the right tail of each sorted row."""
    from arviz_stats.base import array_stats

    if ordered.shape[1] < LEAST_FOR_TAILS:
        return np.full(len(ordered), np.nan)
    with np.errstate(all="ignore"):
        return array_stats.pareto_khat(ordered, chain_axis=None, r_eff=1.0, tail="right")


def summarise_curves(
    curves: Callable[[slice], Array], count: int, draws: int, estimator: str, prob: float
) -> dict[str, Array]:
    """Estimate, bands and errors of positive curves; ``curves(part)`` gives (frequency, draw) values.

    The simultaneous band stretches the pointwise one about the median, on the log scale, until it holds
    the share ``prob`` of whole curves.
    """
    names = ("density", "lower", "upper", "mcse", "pareto_k", "median")
    out, stretch = {name: np.empty(count) for name in names}, np.zeros(draws)
    for part in blocks(count, draws):
        values = curves(part)
        ordered = np.sort(values, axis=1)
        lower, median, upper = (
            sorted_quantile(ordered, level) for level in (0.5 - prob / 2, 0.5, 0.5 + prob / 2)
        )
        out["lower"][part], out["median"][part], out["upper"][part] = lower, median, upper
        values /= median[:, None]
        ordered /= median[:, None]
        logs = np.log(values)
        reach = np.maximum(logs / np.log(upper / median)[:, None], logs / np.log(lower / median)[:, None])
        np.maximum(stretch, reach.max(axis=0), out=stretch)
        there, back = SCALES.get(estimator, SCALES["geometric"])
        if estimator == "median":
            centre, share = 1.0, mean_error(logs < 0)
            error = (sorted_quantile(ordered, 0.5 + share) - sorted_quantile(ordered, 0.5 - share)) / 2
        else:
            scaled = there(values)
            centre, error = back(scaled.mean(axis=1)), mean_error(scaled)
            error *= {"mean": 1, "canonical": centre**2, "geometric": centre}[estimator]
        out["density"][part], out["mcse"][part] = centre * median, error * median
        out["pareto_k"][part] = pareto_k(there(ordered[:, ::-1] if estimator == "canonical" else ordered))
    median, factor = out.pop("median"), max(1.0, np.quantile(stretch, prob, method="higher") * (1 + 1e-12))
    return out | {f"band_{side}": median * (out[side] / median) ** factor for side in ("lower", "upper")}


def describe(posterior: Posterior) -> dict[str, Any]:
    axis, d = posterior.axis, posterior.structure.d
    series = posterior.observations.name + ["", ", differenced once", ", differenced twice"][d]
    return {"series": series, "d": d, "fs": axis.fs, "frequency_unit": axis.frequency_label}


def spectrum(posterior: Posterior, freq: Any, estimator: str, prob: float) -> xr.Dataset:
    estimator, prob = one_of(estimator, "estimator", ESTIMATORS), probability(prob)
    freq, fs = checked_frequencies(posterior, freq), posterior.axis.fs
    omega = 2 * np.pi * freq / fs
    columns = summarise_curves(
        lambda part: posterior.density(omega[part]) / fs, len(freq), len(posterior.sigma), estimator, prob
    )
    order = ("density", "lower", "upper", "band_lower", "band_upper", "mcse", "pareto_k")
    return xr.Dataset(
        {name: ("freq", columns[name]) for name in order},
        {"freq": ("freq", freq, {"units": posterior.axis.frequency_label})},
        describe(posterior) | {"estimator": estimator, "prob": prob},
    )


def spectrum_draws(posterior: Posterior, freq: Any) -> xr.DataArray:
    freq, fs = checked_frequencies(posterior, freq), posterior.axis.fs
    if len(freq) * len(posterior.sigma) > 2**27:
        raise InputError("That many draws × frequencies need over 1 GB. Ask for fewer frequencies.")
    density = posterior.density(2 * np.pi * freq / fs).T / fs
    return posterior.labelled(density, freq=freq).rename("density").assign_attrs(describe(posterior))
