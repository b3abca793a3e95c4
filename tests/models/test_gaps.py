"""Whole fits of series with gaps."""

import numpy as np
import pytest
from fits import B, quiet_fit

from armaspec import Process
from armaspec.fitting import fit_quietly
from armaspec.models import stand_ins

ORDERS = [(1, 0, 0), "auto"]


@pytest.mark.parametrize("order", ORDERS)
def test_every_second_point_missing_gives_two_mirror_modes(order):
    y = Process([-0.7]).simulate(400, 1)
    y[1::2] = np.nan
    fit = quiet_fit(y, order)
    assert (fit.idata.posterior.ar[..., 0] > 0).mean() == pytest.approx(0.5, abs=0.07)
    low, high = fit.spectrum([0.1, 0.4]).density.values
    assert low == pytest.approx(high, rel=0.15)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("seed", [1, 2])
def test_a_complete_stretch_settles_the_alias(order, seed):
    process = Process([-0.7])
    y = process.simulate(400, seed)
    y[41::2] = np.nan
    density = quiet_fit(y, order, seed=seed).spectrum([0.1, 0.4]).density.values
    assert density == pytest.approx(process.spectrum([0.1, 0.4]), rel=0.3)


@pytest.mark.parametrize("order", [(2, 0, 0), "auto"])
@pytest.mark.parametrize("seed", [1, 2])
def test_quarterly_then_monthly_finds_a_cycle_under_two_quarters(order, seed):
    y = Process([1.9 * np.cos(2 * np.pi / 3.5), -0.9]).simulate(540, seed)
    y[:480][np.arange(480) % 3 > 0] = np.nan
    assert quiet_fit(y, order, seed=seed).peak().period.median() == pytest.approx(3.5, abs=0.06)


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_a_stand_in_leaves_the_posterior_of_the_kalman_filter(share, monkeypatch):
    rng = np.random.default_rng(5)
    y = np.where(rng.random(400) < share, np.nan, B.simulate(400, rng))
    y[100:130] = np.nan
    quick = quiet_fit(y, (2, 0, 1), draws=2000).idata.posterior
    monkeypatch.setattr(stand_ins, "can_be_filled", lambda data: False)
    plain = quiet_fit(y, (2, 0, 1), draws=2000).idata.posterior
    for name in ("ar", "ma", "sigma", "mean"):
        spread = plain[name].std(["chain", "draw"])
        assert np.all(abs((quick[name] - plain[name]).mean(["chain", "draw"])) < 0.1 * spread)
        np.testing.assert_allclose(quick[name].std(["chain", "draw"]), spread, rtol=0.08)


@pytest.mark.parametrize("share", [0.05, 0.25])
def test_the_flexible_family_sees_through_gaps(share):
    rng = np.random.default_rng(6)
    y = np.where(rng.random(3000) < share, np.nan, B.simulate(3000, rng))
    y[1000:1200] = np.nan
    fit = fit_quietly(y, "flexible", seed=1, draws=400, progressbar=False)
    freq = [0.02, 0.14, 0.3, 0.45]
    assert fit.converged
    assert fit.spectrum(freq).density.values == pytest.approx(B.spectrum(freq), rel=0.3)
