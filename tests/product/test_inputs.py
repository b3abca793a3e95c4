import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fits import B, quiet_fit

from armaspec import InputError, Process, kl_loss

Y = B.simulate(120, 1)
T = np.arange(120.0)


def words(fit):
    return " ".join(fit.summary().split())


@pytest.mark.parametrize("order", [(2, 0, 1), (3, 1, 0), "auto"])
@pytest.mark.parametrize("scale", [1e-21, 1e12])
def test_units_change_nothing(scale, order):
    plain, scaled = quiet_fit(Y, order, draws=200), quiet_fit(Y * scale, order, draws=200)
    np.testing.assert_array_equal(plain.idata.posterior.ar, scaled.idata.posterior.ar)
    np.testing.assert_allclose(
        scaled.spectrum().to_dataarray()[:6] / scale**2, plain.spectrum().to_dataarray()[:6], rtol=1e-9
    )


def test_a_huge_offset_moves_only_the_mean():
    shifted = quiet_fit(Y + 1e10, (2, 0, 1)).idata.posterior
    plain = quiet_fit(Y + 1e10 - 1e10, (2, 0, 1)).idata.posterior
    np.testing.assert_array_equal(plain.ar, shifted.ar)
    np.testing.assert_allclose(shifted["mean"] - 1e10, plain["mean"], atol=1e-4)


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([], {}, "empty"),
        ([0.1] * 50, {}, "constant"),
        ([0.1] * 50, {"trend": "n"}, "constant"),
        (["a", "b"] * 20, {}, "numer|number"),
        (np.r_[Y, np.inf], {}, "infinite"),
        (Y[:3], {"order": "auto"}, "too short"),
        (Y[:6], {"order": (2, 0, 1)}, "too short.*at least 7"),
        (0.1 + 0.3 * T, {"trend": "ct"}, "exactly by its mean, trend"),
        (0.1 + 0.3 * T, {"order": (1, 2, 0)}, "exactly by its differencing"),
        (Y, {"exog": {"a": T, "b": 0.3 * T + 1}}, "'b' is collinear"),
        (Y, {"exog": np.ones(120), "order": (1, 1, 0)}, "collinear.*differencing"),
        (np.sin(0.9 * T), {"order": (2, 0, 0)}, "noise-free"),
        (np.sin(0.9 * T), {"order": "auto", "lines": None}, "noise-free"),
        (np.sin(0.9 * T), {"order": "auto"}, "pure tones without noise, at 0.1432"),
        (Y, {"order": (1, 1)}, "three whole numbers"),
        (Y, {"order": (-1, 0, 0)}, "AR order"),
        (Y, {"order": (1.5, 0, 0)}, "AR order"),
        (Y, {"order": (1, 3, 0)}, "differencing"),
        (Y, {"order": (0, 0, 10**9)}, "MA order q .* 0 to 50"),
        (Y, {"prior": "flat"}, "Unknown prior 'flat'.*jeffreys"),
        (Y, {"prior": "tanaka", "order": (1, 0, 1)}, "mixed.*not superharmonic"),
        (Y, {"trend": "t"}, "trend"),
        (Y, {"period": 1}, "period"),
        (Y, {"draws": 0}, "draws"),
        (Y, {"seed": -1}, "seed"),
        (Y, {"cores": 0}, "cores"),
        (np.broadcast_to(1.0, 10**9), {}, "50,000,000"),
    ],
)
def test_bad_input_is_refused_with_its_cause(y, options, cause):
    with pytest.raises(InputError, match=cause):
        quiet_fit(y, **{"order": (1, 0, 0)} | options)


def test_numpy_integers_are_orders_too():
    fit = quiet_fit(Y, np.array([2, 0, 1]), draws=np.int64(100), seed=np.int64(3))
    assert fit.settings["order"] == [2, 0, 1]


def test_a_gap_without_its_regressor_has_no_imputation():
    y, rain = Y.copy(), np.cos(T**2)
    y[[5, 9]], rain[5] = np.nan, np.nan
    fit = quiet_fit(y, (2, 0, 0), exog=rain, draws=200)
    assert fit.impute()["mean"].isnull().values.tolist() == [True, False]
    assert np.isfinite(fit.checks().p_value).all()


def test_nineteen_points_at_a_high_order_give_a_wide_finite_posterior():
    fit = quiet_fit(np.cumsum(Y[:19]), (0, 1, 5))
    assert np.all(fit.idata.posterior.ma.std(("chain", "draw")) > 0.15)
    assert np.isfinite(fit.spectrum().to_dataarray()).all()


def test_dates_left_out_are_the_same_as_nan():
    y = pd.Series(Y, pd.date_range("1990-01-31", periods=120, freq="ME"))
    y.iloc[[3, 50, 51]] = np.nan
    with_nan, without = (quiet_fit(series, (2, 0, 0), draws=200) for series in (y, y.dropna()[::-1]))
    xr.testing.assert_identical(with_nan.idata.posterior, without.idata.posterior)
    xr.testing.assert_identical(with_nan.forecast(2), without.forecast(2))
    assert list(without.forecast(2).indexes["time"].astype(str)) == ["2000-01-31", "2000-02-29"]


def test_the_density_integrates_to_the_variance_at_any_rate():
    y = B.simulate(5000, 1)
    table = quiet_fit(y, (2, 0, 1), fs=64).spectrum()
    assert 31.9 < table.freq.max() < 32
    assert table.freq.units == "Hz"
    assert table.density.integrate("freq") == pytest.approx(y.var(), rel=0.01)


def test_the_mean_is_not_the_intercept_and_the_equation_has_its_signs():
    fit = quiet_fit(579 + Process([0.8], [-0.4]).simulate(20_000, 1), (1, 0, 1))
    assert fit.idata.posterior["mean"].mean() == pytest.approx(579, abs=0.1)
    assert pd.Series(words(fit)).str.contains(
        r"y\[t\] = 57[89]\.\d+ \+ u\[t\] u\[t\] = 0\.[78]\d+ u\[t-1\] \+ e\[t\] - 0\.[34]\d+ e\[t-1\]"
    )[0]
    assert "Note" not in words(fit)


def test_white_noise_at_a_mixed_order_is_flat_and_says_why():
    fits = [quiet_fit(Process().simulate(300, seed), (1, 0, 1)) for seed in range(6)]
    # Fitting three parameters costs 3/2n on average; choosing among the ridge's spurious features, more.
    assert np.median([kl_loss(Process(), fit) for fit in fits]) < 2 * 3 / 600
    assert sum("roots nearly cancel" in words(fit) for fit in fits) >= 5


def test_boundaries_are_named_with_what_to_try():
    noise = Process().simulate(200, 1)
    assert "near the stationarity boundary" in words(walk := quiet_fit(np.cumsum(noise), (1, 0, 0)))
    assert "differencing (d=1)" in words(walk)
    assert "over-differenced: try d=0" in words(quiet_fit(noise, (0, 1, 1)))


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("d", [0, 1])
def test_trend_season_and_regressors_are_recovered(d, gaps):
    rng, t = np.random.default_rng(1), np.arange(400)
    rain, season = rng.normal(size=400), 4 * np.cos(np.pi * t / 2) + 2.0 * (-1) ** t
    inner = 7 + 0.05 * (t - (399 + d) / 2) + Process([0.5]).simulate(400, rng)
    y = (np.cumsum(inner) if d else inner) + 3 * rain + season
    y[[0, 1, 100, 101, 399] if gaps else []] = np.nan
    posterior = quiet_fit(y, (1, d, 0), trend="ct", exog={"rain": rain}, period=4, draws=300).idata.posterior
    assert posterior.regressor.values.tolist() == [
        "rain",
        "trend",
        "season_cos1",
        "season_sin1",
        "season_cos2",
    ]
    for name, truth in {"mean": 7, "beta": [3, 0.05, 4, 0, 2]}.items():
        assert np.all(
            abs(posterior[name].mean(("chain", "draw")) - truth)
            < 3.5 * posterior[name].std(("chain", "draw"))
        )


def test_a_long_series_needs_under_five_times_its_memory():
    y = B.simulate(10_000_000, 1)
    quiet_fit(Y, (2, 0, 1))
    tracemalloc.start()
    fit = quiet_fit(y, (2, 0, 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * y.nbytes
    np.testing.assert_allclose(fit.idata.posterior.ar.mean(("chain", "draw")), B.ar, atol=0.002)
