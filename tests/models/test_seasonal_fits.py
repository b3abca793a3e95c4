"""Seasons, drift and the logarithm, in whole fits."""

import numpy as np
import pytest
from fits import quiet_fit
from scipy import signal

from armaspec import ModelWarning, Process
from armaspec.fitting import fit_quietly


def evolving_season(n, period, seed):
    """The airline model with ma = −0.4 and sma = −0.5."""
    lag = np.eye(1, period + 1, period)[0]
    seasonal_ma = np.eye(1, period + 1)[0] - 0.5 * lag
    seasonal_difference = np.eye(1, period + 1)[0] - lag
    noise = np.random.default_rng(seed).normal(size=n)
    return signal.lfilter(
        np.convolve([1, -0.4], seasonal_ma), np.convolve([1, -1], seasonal_difference), noise
    )


@pytest.mark.parametrize("period", [4, 7, 24, 52])
def test_the_airline_model_is_recovered_at_each_usual_period(period):
    y = evolving_season(400 + 3 * period, period, period)
    posterior = quiet_fit(y, (0, 1, 1), seasonal_order=(0, 1, 1, period), draws=300).idata.posterior
    assert abs(posterior.ma.mean() + 0.4) < 3 * posterior.ma.std()
    assert abs(posterior.sma.mean() + 0.5) < 3 * posterior.sma.std() < 0.2


def test_a_period_weighs_seasonal_factors_only_where_the_season_evolves():
    def seasonal_share(y):
        orders = quiet_fit(y, d=1, period=12).orders
        return orders.probability[orders.seasonal_p + orders.seasonal_q > 0].sum()

    fixed = np.cumsum(Process(ma=[-0.4]).simulate(240, 1)) + 5 * np.cos(2 * np.pi * np.arange(240) / 12)
    assert seasonal_share(evolving_season(240, 12, 1)) > 0.95
    assert seasonal_share(fixed) < 0.4


def test_one_difference_has_a_drift_unless_the_trend_is_none():
    y = np.cumsum(0.8 + Process([0.3]).simulate(300, 3))
    fit = quiet_fit(y, (1, 1, 0))
    assert fit.forecast(50)["mean"][-1] - y[-1] == pytest.approx(40, abs=8)
    assert fit.long_run_variance().median() == pytest.approx(1 / 0.7**2, rel=0.3)
    with pytest.warns(ModelWarning):
        assert "mean" not in quiet_fit(y, (1, 1, 0), trend="n").idata.posterior
    assert "mean" not in quiet_fit(y, (0, 2, 1)).idata.posterior


def test_a_logarithm_forecasts_in_the_original_units():
    logs = 5 + np.cumsum(0.01 + 0.02 * Process().simulate(200, 3))
    direct = quiet_fit(logs, (0, 1, 0)).forecast(12, seed=1)
    transformed = quiet_fit(np.exp(logs), (0, 1, 0), transform="log").forecast(12, seed=1)
    for name in ("median", "lower", "upper"):
        np.testing.assert_allclose(transformed[name], np.exp(direct[name]), rtol=0.005)


def test_a_short_series_whose_season_swells_converges():
    quarters = np.arange(104)
    rng = np.random.default_rng(4)
    level = np.exp(np.cumsum(rng.normal(0.02, 0.02, len(quarters))))
    y = level * np.array([0.6, 1.1, 1.6, 0.7])[quarters % 4] * np.exp(rng.normal(0, 0.02, len(quarters)))
    assert fit_quietly(y, "flexible", d=1, period=4, seed=1, progressbar=False).converged
