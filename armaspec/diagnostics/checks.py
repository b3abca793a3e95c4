"""Posterior predictive checks that suit a spectrum. A small p-value speaks against the model."""

import numpy as np
import xarray as xr
from scipy.special import ndtri

from armaspec.diagnostics.features import intervals
from armaspec.diagnostics.periodogram import (
    autocorrelations,
    fourier_frequencies,
    ordinates,
    pooled,
    residuals,
)
from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.predictive import conditionals, replicates
from armaspec.diagnostics.window import Window
from armaspec.process.conditional import one_step
from armaspec.types import Array, Seed

DRAWS, MOST_VALUES, LEAST_DRAWS = 1000, 4_000_000, 200
ALARM = 0.01
MOST_ORDINATES, MOST_QUANTILES = 500, 200

# What each check looks at, and whether its failure bears on the spectrum or only on normality.
CHECKS = {
    "periodogram": ("largest ratio of the periodogram to its predicted mean", "spectrum"),
    "autocorrelation": ("largest departure of an autocorrelation from its prediction", "spectrum"),
    "whiteness": ("Ljung-Box statistic of the standardised innovations", "spectrum"),
    "flatness": ("largest gap in the innovations' cumulative periodogram", "spectrum"),
    "skewness": ("asymmetry of the innovations", "normality"),
    "kurtosis": ("weight of the innovations' tails", "normality"),
    "volatility": ("Ljung-Box statistic of the squared innovations", "normality"),
}


def innovation_statistics(errors: Array, points: Array, lags: int) -> dict[str, Array]:
    def on_grid(values: Array) -> Array:
        grid = np.zeros((len(values), points[-1] - points[0] + 1))
        grid[:, points - points[0]] = values
        return grid

    def ljung_box(values: Array) -> Array:
        return autocorrelations(on_grid(values), lags) ** 2 @ (1 / (len(points) - np.arange(1, lags + 1)))

    errors = (errors - errors.mean(axis=1, keepdims=True)) / errors.std(axis=1, keepdims=True)
    squares, cumulative = errors**2, np.cumsum(ordinates(on_grid(errors), 1), axis=1)
    even = np.arange(1, cumulative.shape[1] + 1) / cumulative.shape[1]
    return {
        "whiteness": ljung_box(errors),
        "flatness": np.abs(cumulative / cumulative[:, -1:] - even).max(axis=1),
        "skewness": np.abs(np.vecdot(squares, errors)),
        "kurtosis": np.vecdot(squares, squares),
        "volatility": ljung_box(squares - 1),
    }


def predictive_checks(posterior: Posterior, prob: float, seed: Seed) -> xr.Dataset:
    window = Window.bounded(posterior.thinned(DRAWS), MOST_VALUES, LEAST_DRAWS)
    rng, points, fs = posterior.generator(4, seed), window.seen[window.d :], posterior.axis.fs
    lags = int(
        max(
            1,
            min(
                len(points) // 4,
                max(10 * np.log10(len(points)), 2 * (window.posterior.structure.period or 0)),
            ),
        )
    )

    # The first row is the data; the others are replicates with the same gaps.
    everywhere = np.arange(len(window.values))
    left, count = residuals(window, np.vstack([window.values, replicates(window, everywhere, rng)]))
    power, correlations = ordinates(left, count) / fs, autocorrelations(left, lags)
    departures = np.abs(correlations - correlations.mean(axis=0)) / (correlations.std(axis=0) + 1e-300)
    extremes = {
        "periodogram": (power / (power.mean(axis=0) + 1e-300)).max(axis=1),
        "autocorrelation": departures.max(axis=1),
    }
    exceeded = {name: values[1:] >= values[0] for name, values in extremes.items()}

    errors = conditionals(window, one_step, points)[0]
    noise = np.asarray(rng.standard_normal(errors.shape))
    actual, expected = (innovation_statistics(values, points, lags) for values in (errors, noise))
    exceeded |= {name: expected[name] >= actual[name] for name in actual}

    ranks = np.unique(np.linspace(0, len(points) - 1, MOST_QUANTILES).round().astype(int))
    power = pooled(power, MOST_ORDINATES)
    panels = {
        "periodogram": ("freq", power[0], power[1:]),
        "acf": ("lag", correlations[0], correlations[1:]),
        "innovation_acf": ("lag", autocorrelations(errors, lags).mean(axis=0), autocorrelations(noise, lags)),
        "quantiles": ("normal", np.sort(errors)[:, ranks].mean(axis=0), np.sort(noise)[:, ranks]),
    }
    variables = {"p_value": ("check", np.array([exceeded[name].mean() for name in CHECKS]))}
    for name, (dim, observed, predicted) in panels.items():
        envelope = intervals(predicted, prob)
        variables[name] = (dim, observed)
        variables |= {f"{name}_{side}": (dim, envelope[side]) for side in ("lower", "median", "upper")}
    variables["innovations"] = ("time", errors.mean(axis=0))
    coordinates = {
        "check": list(CHECKS),
        "freq": pooled(fourier_frequencies(left.shape[1], fs), MOST_ORDINATES),
        "lag": np.arange(1, lags + 1),
        "normal": ndtri((ranks + 0.5) / len(points)),
        "time": window.times(points),
    }
    return xr.Dataset(variables, coordinates, {"prob": prob, "draws": len(errors), "thinning": window.note})


def failed(checks: xr.Dataset, kind: str) -> list[str]:
    return [
        name for name, (_, own) in CHECKS.items() if own == kind and checks.p_value.sel(check=name) < ALARM
    ]
