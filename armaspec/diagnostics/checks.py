"""Posterior predictive checks that suit a spectrum. A small p-value speaks against the model."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import ndtri

from armaspec.diagnostics.periodogram import autocorrelations, fourier_frequencies, ordinates, pooled
from armaspec.diagnostics.quantiles import central_interval
from armaspec.diagnostics.spectra import describe
from armaspec.diagnostics.window import Budget, Window, one_step
from armaspec.results.posterior import Posterior, Stream
from armaspec.types import Array, Seed

# A check fails below this p-value, which takes 200 draws to tell from 0 and 1,000 to tell well.
ALARM = 0.01
MAX_DRAWS = 1000
BUDGET = Budget(max_values=4_000_000, max_seconds=3.0, min_draws=200)
# As many points as a small panel shows.
MAX_ORDINATES = 500
MAX_QUANTILES = 200


class Check(NamedTuple):
    """What a check looks at, and whether its failure bears on the "spectrum" or only on "normality"."""

    statistic: str
    kind: str


CHECKS = {
    "periodogram": Check("largest ratio of the periodogram to its predicted mean", "spectrum"),
    "autocorrelation": Check("largest departure of an autocorrelation from its prediction", "spectrum"),
    "whiteness": Check("Ljung-Box statistic of the standardised innovations", "spectrum"),
    "flatness": Check("largest gap in the innovations' cumulative periodogram", "spectrum"),
    "skewness": Check("asymmetry of the innovations", "normality"),
    "kurtosis": Check("weight of the innovations' tails", "normality"),
    "volatility": Check("Ljung-Box statistic of the squared innovations", "normality"),
}


class Panel(NamedTuple):
    """A curve of the data on the dimension ``dim``, and that of each replicate."""

    dim: str
    observed: Array
    predicted: Array


def residuals(window: Window, series: Array) -> tuple[Array, int]:
    """Rows differenced and less their least-squares mean, with 0 in the gaps; and the count outside them."""
    posterior = window.posterior
    if posterior.varying_mean is not None:
        series = series - window.mean(np.arange(len(posterior))).mean(axis=0)
    difference = posterior.differencing.apply
    seen = ~np.isnan(difference(window.values))
    basis = np.linalg.qr(difference(window.regressors)[:, seen].T).Q
    kept = difference(series)[:, seen]
    left = np.zeros((len(series), len(seen)))
    left[:, seen] = kept - (kept @ basis) @ basis.T
    return left, int(seen.sum())


def lags_to_check(posterior: Posterior, count: int) -> int:
    """R's usual number, or two seasons, but no more than a quarter of the ``count`` points."""
    strides = [pair.stride for component in posterior.components for pair in component.specification.pairs]
    season = max(posterior.mean_model.period or 0, *posterior.differencing.strides, *strides)
    return int(max(1, min(count // 4, max(10 * np.log10(count), 2 * season))))


def innovation_statistics(errors: Array, points: Array, lags: int) -> dict[str, Array]:
    """For each row of standardised errors at these points."""

    def on_grid(values: Array) -> Array:
        grid = np.zeros((len(values), points[-1] - points[0] + 1))
        grid[:, points - points[0]] = values
        return grid

    def ljung_box(values: Array) -> Array:
        return autocorrelations(on_grid(values), lags) ** 2 @ (1 / (len(points) - np.arange(1, lags + 1)))

    errors = (errors - errors.mean(axis=1, keepdims=True)) / errors.std(axis=1, keepdims=True)
    squares = errors**2
    cumulative = np.cumsum(ordinates(on_grid(errors), len(points)), axis=1)
    even = np.arange(1, cumulative.shape[1] + 1) / cumulative.shape[1]
    return {
        "whiteness": ljung_box(errors),
        "flatness": np.abs(cumulative / cumulative[:, -1:] - even).max(axis=1),
        "skewness": np.abs(np.vecdot(squares, errors)),
        "kurtosis": np.vecdot(squares, squares),
        "volatility": ljung_box(squares - 1),
    }


def share_as_extreme(departures: Array) -> float:
    """Of the later rows, the share whose largest value reaches that of the first."""
    extremes = departures.max(axis=1)
    return float(np.mean(extremes[1:] >= extremes[0]))


def predictive_checks(posterior: Posterior, prob: float, seed: Seed) -> xr.Dataset:
    """The result of `Fit.checks`."""
    window = Window.bounded(posterior.thinned(MAX_DRAWS), BUDGET)
    rng = posterior.generator(Stream.CHECKS, seed)
    points = window.predictable(one_step)
    lags = lags_to_check(posterior, len(points))
    fs = posterior.axis.fs

    # The first row is the data; the others are replicates with the same gaps.
    replicates = window.replicates(np.arange(len(window.values)), rng)
    left, count = residuals(window, np.vstack([window.values, replicates]))
    power = ordinates(left, count) / fs
    correlations = autocorrelations(left, lags)
    departures = np.abs(correlations - correlations.mean(axis=0)) / (correlations.std(axis=0) + 1e-300)
    p_values = {
        "periodogram": share_as_extreme(power / (power.mean(axis=0) + 1e-300)),
        "autocorrelation": share_as_extreme(departures),
    }

    errors = window.errors(one_step, points).standardised
    noise = np.asarray(rng.standard_normal(errors.shape))
    actual = innovation_statistics(errors, points, lags)
    expected = innovation_statistics(noise, points, lags)
    p_values |= {name: float(np.mean(expected[name] >= actual[name])) for name in actual}

    ranks = np.unique(np.linspace(0, len(points) - 1, MAX_QUANTILES).round().astype(int))
    power = pooled(power, MAX_ORDINATES)
    panels = {
        "periodogram": Panel("freq", power[0], power[1:]),
        "acf": Panel("lag", correlations[0], correlations[1:]),
        "innovation_acf": Panel("lag", autocorrelations(errors, lags).mean(0), autocorrelations(noise, lags)),
        "quantiles": Panel("normal", np.sort(errors)[:, ranks].mean(axis=0), np.sort(noise)[:, ranks]),
    }
    variables = {"p_value": ("check", np.array([p_values[name] for name in CHECKS]))}
    for name, panel in panels.items():
        variables[name] = (panel.dim, panel.observed)
        envelope = central_interval(panel.predicted, prob)._asdict()
        variables |= {f"{name}_{side}": (panel.dim, values) for side, values in envelope.items()}
    variables["innovations"] = ("time", errors.mean(axis=0))
    coordinates = {
        "check": list(CHECKS),
        "freq": pooled(fourier_frequencies(left.shape[1], fs), MAX_ORDINATES),
        "lag": np.arange(1, lags + 1),
        "normal": ndtri((ranks + 0.5) / len(points)),
        "time": window.times(points),
    }
    attributes = {"prob": prob, "draws": len(errors), "thinning": window.note} | describe(posterior)
    return xr.Dataset(variables, coordinates, attributes)


def failed(checks: xr.Dataset, kind: str) -> list[str]:
    """The names of the checks of this kind that speak against the model."""
    return [name for name, check in CHECKS.items() if check.kind == kind and checks.p_value.loc[name] < ALARM]
