"""Posterior predictive checks that suit a spectrum. A small p-value speaks against the model."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import ndtri

from armaspec.diagnostics.curves import blocks
from armaspec.diagnostics.periodogram import autocorrelations, fourier_frequencies, ordinates, pooled
from armaspec.diagnostics.quantiles import central_interval
from armaspec.diagnostics.seasons import longest_stride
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


def in_frames(window: Window, series: Array, fill: float) -> Array:
    """From (..., time) to (..., segment, time), with the shorter segments filled up."""
    segments = list(window.segments.values())
    if len(segments) == 1:
        return series[..., None, :]
    frames = np.full((*series.shape[:-1], len(segments), max(own.stop - own.start for own in segments)), fill)
    for number, own in enumerate(segments):
        frames[..., number, : own.stop - own.start] = series[..., own]
    return frames


def residuals(window: Window, series: Array) -> tuple[Array, int]:
    """Segments differenced and less their least-squares mean, with 0 in the gaps; and the count of the rest.

    From (row, time) to (row, segment, time).
    """
    posterior = window.posterior
    if posterior.varying_mean is not None:
        series = series - window.mean(np.arange(len(posterior))).mean(axis=0)
    difference = posterior.differencing.apply
    seen = ~np.isnan(difference(in_frames(window, window.values, np.nan)))
    regressors = difference(in_frames(window, window.regressors, 0.0))
    left = np.where(seen, difference(in_frames(window, series, 0.0)), 0)
    for number, own in enumerate(seen):
        basis = np.linalg.qr(np.where(own, regressors[:, number], 0).T).Q * own[:, None]
        left[:, number] -= (left[:, number] @ basis) @ basis.T
    return left, int(seen.sum())


def pooled_correlations(frames: Array, lags: int) -> Array:
    """From (row, segment, time) to (row, lag). No product reaches from one segment into the next."""
    if frames.shape[1] > 1:
        frames = np.pad(frames, [(0, 0), (0, 0), (0, lags)])
    return autocorrelations(frames.reshape(len(frames), -1), lags)


def lags_to_check(posterior: Posterior, count: int) -> int:
    """R's usual number, or two seasons, but no more than a quarter of the ``count`` points."""
    season = max(posterior.mean_model.period or 0, longest_stride(posterior))
    return int(max(1, min(count // 4, max(10 * np.log10(count), 2 * season))))


def on_grid(window: Window, values: Array, points: Array) -> Array:
    """From (row, point) to (row, segment, time), with 0 at the other times."""
    if len(points) == len(window.values):
        return in_frames(window, values, 0.0)
    grid = np.zeros((len(values), len(window.values)))
    grid[:, points] = values
    return in_frames(window, grid, 0.0)


def block_statistics(window: Window, errors: Array, points: Array, lags: int) -> dict[str, Array]:
    """`innovation_statistics` of a few rows."""

    def ljung_box(correlations: Array) -> Array:
        return correlations**2 @ (1 / (len(points) - np.arange(1, lags + 1)))

    errors = (errors - errors.mean(axis=1, keepdims=True)) / errors.std(axis=1, keepdims=True)
    squares = errors**2
    frames = on_grid(window, errors, points)
    correlations = pooled_correlations(frames, lags)
    cumulative = np.cumsum(ordinates(frames, len(points)).sum(axis=1), axis=1)
    even = np.arange(1, cumulative.shape[1] + 1) / cumulative.shape[1]
    return {
        "correlations": correlations,
        "whiteness": ljung_box(correlations),
        "flatness": np.abs(cumulative / cumulative[:, -1:] - even).max(axis=1),
        "skewness": np.abs(np.vecdot(squares, errors)),
        "kurtosis": np.vecdot(squares, squares),
        "volatility": ljung_box(pooled_correlations(on_grid(window, squares - 1, points), lags)),
    }


def innovation_statistics(window: Window, errors: Array, points: Array, lags: int) -> dict[str, Array]:
    """For each row of standardised errors at these points. "correlations" has a column for each lag."""
    parts = [block_statistics(window, errors[rows], points, lags) for rows in blocks(*errors.shape)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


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
    few_rows = [left[rows] for rows in blocks(len(left), left[0].size)]
    power = np.vstack([ordinates(rows, count).sum(axis=1) / fs for rows in few_rows])
    correlations = np.vstack([pooled_correlations(rows, lags) for rows in few_rows])
    departures = np.abs(correlations - correlations.mean(axis=0)) / (correlations.std(axis=0) + 1e-300)
    p_values = {
        "periodogram": share_as_extreme(power / (power.mean(axis=0) + 1e-300)),
        "autocorrelation": share_as_extreme(departures),
    }

    errors = window.errors(one_step, points)
    noise = rng.standard_normal((len(errors), len(points)))
    actual = innovation_statistics(window, errors, points, lags)
    expected = innovation_statistics(window, noise, points, lags)
    p_values |= {name: float(np.mean(expected[name] >= actual[name])) for name in actual if name in CHECKS}

    ranks = np.unique(np.linspace(0, len(points) - 1, MAX_QUANTILES).round().astype(int))
    power = pooled(power, MAX_ORDINATES)
    panels = {
        "periodogram": Panel("freq", power[0], power[1:]),
        "acf": Panel("lag", correlations[0], correlations[1:]),
        "innovation_acf": Panel("lag", actual["correlations"].mean(axis=0), expected["correlations"]),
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
        "freq": pooled(fourier_frequencies(left.shape[-1], fs), MAX_ORDINATES),
        "lag": np.arange(1, lags + 1),
        "normal": ndtri((ranks + 0.5) / len(points)),
        **window.labels(points),
    }
    attributes = {"prob": prob, "draws": len(errors), "thinning": window.note} | describe(posterior)
    return xr.Dataset(variables, coordinates, attributes)


def failed(checks: xr.Dataset, kind: str) -> list[str]:
    """The names of the checks of this kind that speak against the model."""
    return [name for name, check in CHECKS.items() if check.kind == kind and checks.p_value.loc[name] < ALARM]
