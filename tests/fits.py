"""Fits that several test files share."""

from functools import cache, partial

import numpy as np
import pandas as pd

import armaspec

quiet_fit = partial(armaspec.fit, seed=1, progressbar=False)
B = armaspec.Process([0.9, -0.5], [0.4])


@cache
def sunspots(order):
    return quiet_fit(armaspec.read_series("sunspots"), order)


@cache
def awkward(d, n=70):
    """Gaps (one right after the first point), a regressor and d-fold differencing, all at once."""
    rng = np.random.default_rng(d)
    u = armaspec.Process([0.6], [0.3], 2.0).simulate(n, rng)
    for _ in range(d):
        u = np.cumsum(u)
    rain = rng.normal(size=n)
    y = pd.Series(50 + u + 3 * rain, pd.period_range("2000-01", periods=n, freq="M"), name="flow")
    y.iloc[[1, 20, 21, 22, 40, 68]] = np.nan
    return quiet_fit(y, (1, d, 1), exog={"rain": rain}, draws=500)


def draw_of(fit, chain=0, draw=0):
    """One draw's ar, ma, σ and regression mean; for fits with at most a mean and regressors."""
    point = fit.idata.posterior.to_dataset().isel(chain=chain, draw=draw)
    mean = float(point["mean"]) if "mean" in point else 0.0
    if "beta" in point:
        mean = mean + fit.idata.constant_data.exog.values @ point.beta.values
    ar, ma = (point[name].values if name in point else np.zeros(0) for name in ("ar", "ma"))
    return ar, ma, float(point.sigma), mean


def series_of(density, n, seed):
    """A Gaussian series with this one-sided density."""
    gain = np.sqrt(density(np.fft.rfftfreq(8 * n)) / 2)
    return np.fft.irfft(gain * np.fft.rfft(np.random.default_rng(seed).normal(size=8 * n)))[:n]
