"""Questions to the spectrum: band power, autocovariance, impulse response and roots."""

from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.frequencies import Band, checked_band, per_unit
from armaspec.diagnostics.lines import line_draws
from armaspec.diagnostics.quantiles import central_interval, interval_columns
from armaspec.diagnostics.spectra import describe
from armaspec.diagnostics.tails import few_draws_carry, reaches_unit_root
from armaspec.diagnostics.widening import widened
from armaspec.results.posterior import Posterior
from armaspec.results.tree import one_sided_density
from armaspec.types import Array
from armaspec.validation import whole

MAX_LAGS = 10_000
# 128 MB of draws × lags.
MAX_VALUES = 2**24
# A polynomial's roots take about this long, times the cube of its degree.
SECONDS_OF_ROOTS = 2e-9
MAX_SECONDS_OF_ROOTS = 3.0


def lines_inside(frequency: Array, band: Band) -> Array:
    """Whether each frequency, in cycles per sample, is in the band. Bands that touch share no line."""
    omega = 2 * np.pi * frequency
    return (band.low < omega) & (omega <= band.high)


def band_power(posterior: Posterior, band: Any, widen: bool = True) -> xr.DataArray:
    """The result of `Fit.band_power`. A line counts whole, in the band that holds its frequency."""
    band = checked_band(posterior.axis, band)
    integral = posterior.processes.band_integral(*band)
    # In radians, a unit of time holds 2π samples.
    power = one_sided_density(integral, posterior.sigma, fs=2 * np.pi)
    if widen:
        power = widened(posterior, power)
    lines = line_draws(posterior)
    power += np.sum(lines.power * lines_inside(lines.frequency, band), axis=1)
    return posterior.labelled(power).rename("band_power").assign_attrs(describe(posterior))


def band_ratio(posterior: Posterior, band: Any, reference: Any, widen: bool = True) -> xr.DataArray:
    """The result of `Fit.band_ratio`."""
    ratio = band_power(posterior, band, widen) / band_power(posterior, reference, widen)
    inner, outer = (checked_band(posterior.axis, own) for own in (band, reference))
    if outer.low <= inner.low and inner.high <= outer.high:
        # Widening stretches each power by itself, which could lift a share of nearly 1 above it.
        ratio = ratio.clip(max=1)
    return ratio.rename("band_ratio").assign_attrs(describe(posterior))


def long_run_variance(posterior: Posterior, widen: bool = True) -> xr.DataArray:
    """The result of `Fit.long_run_variance`."""
    variance = posterior.density(np.zeros(1)).ravel() / 2
    if widen:
        variance = widened(posterior, variance)
    return posterior.labelled(variance).rename("long_run_variance").assign_attrs(describe(posterior))


def thinned_for_lags(posterior: Posterior, lags: int) -> Posterior:
    """Check the number of lags, and keep as many draws as memory allows."""
    return posterior.thinned(MAX_VALUES // (whole(lags, "lags", 0, MAX_LAGS) + 1))


def by_lag(posterior: Posterior, draws: Array, mean: Array, prob: float) -> xr.Dataset:
    """The summary of draws of shape (draw, lag)."""
    columns = {"mean": mean} | central_interval(draws, prob)._asdict()
    return xr.Dataset(
        {name: ("lag", values) for name, values in columns.items()},
        {"lag": np.arange(draws.shape[1])},
        {"prob": prob, "draws": len(draws)} | describe(posterior),
    )


def autocovariance(posterior: Posterior, lags: int, prob: float) -> xr.Dataset:
    """The result of `Fit.autocovariance`."""
    posterior = thinned_for_lags(posterior, lags)
    draws = posterior.sigma[:, None] ** 2 * posterior.processes.autocovariance(int(lags))
    # A root at the unit circle makes the mean infinite at every lag, if it does so for the variance.
    has_mean = not (few_draws_carry(draws[None, :, 0]).any() or reaches_unit_root(posterior))
    lines = line_draws(posterior)
    for frequency, power in zip(lines.frequency.T, lines.power.T, strict=True):
        draws += power[:, None] * np.cos(2 * np.pi * np.outer(frequency, np.arange(lags + 1)))
    return by_lag(posterior, draws, draws.mean(axis=0) if has_mean else np.full(lags + 1, np.nan), prob)


def impulse_response(posterior: Posterior, lags: int, prob: float) -> xr.Dataset:
    """The result of `Fit.impulse_response`."""
    posterior = thinned_for_lags(posterior, lags)
    draws = posterior.processes.impulse_response(int(lags))
    return by_lag(posterior, draws, draws.mean(axis=0), prob)


def thinned_for_roots(posterior: Posterior) -> Posterior:
    """As many draws as give their roots in a few seconds."""
    seconds = 0.0
    for part in posterior.parts:
        degree = sum(max(pair.p, pair.q) * pair.stride for pair in part.specification.pairs)
        seconds += len(part.members) * SECONDS_OF_ROOTS * degree**3
    return posterior.thinned(int(len(posterior) * MAX_SECONDS_OF_ROOTS / max(seconds, MAX_SECONDS_OF_ROOTS)))


def roots(posterior: Posterior, prob: float) -> xr.Dataset:
    """The result of `Fit.roots`."""
    posterior = thinned_for_roots(posterior)
    by_kind = posterior.processes.inverse_roots()._asdict()
    labels = [f"{kind}{k + 1}" for kind, values in by_kind.items() for k in range(values.shape[1])]
    values = np.hstack(list(by_kind.values()))
    columns = interval_columns("modulus", np.abs(values), prob)
    columns |= interval_columns("frequency", per_unit(np.abs(np.angle(values)), posterior.axis), prob)
    draws = posterior.labelled(values, root=np.array(labels, dtype=object))
    variables = {name: ("root", column) for name, column in columns.items()}
    return xr.Dataset(
        {**variables, "real": draws.real, "imag": draws.imag}, attrs={"prob": prob, "draws": len(posterior)}
    )
