"""Every member of `Fit`, on every kind of fit, checked against the others."""

import pickle
from functools import cache

import arviz as az
import made_up
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fits import B, awkward, quiet_fit

import armaspec
from armaspec import Fit, InputError
from armaspec.process.families import SeasonalArma

Y = 10 + B.simulate(120, 1)


@cache
def fixed():
    return quiet_fit(Y, (2, 0, 1), draws=150)


@cache
def averaged():
    return quiet_fit(Y, draws=150)


def with_gaps(values):
    values = np.array(values)
    values[..., [0, 2, 30, 31, 32, -2]] = np.nan
    return values


@cache
def trials():
    """Dated segments of several lengths, with gaps and a shared regressor. One is all but empty."""
    rng = np.random.default_rng(1)
    rain = [rng.normal(size=length) for length in (70, 2, 45, 70)]
    series = [
        pd.Series(
            10 * number + 2 * own + B.simulate(len(own), number),
            pd.date_range(f"200{number}-03-01", periods=len(own)),
            name="flow",
        )
        for number, own in enumerate(rain)
    ]
    series[-1].iloc[[0, 20, 21, -2]] = np.nan
    return quiet_fit(series, (2, 0, 1), exog=rain, segments=True, draws=150)


@cache
def epochs():
    """With a hum whose phase differs in each."""
    hum = 3 * np.cos(1.9 * np.arange(100) + np.arange(6)[:, None] ** 2)
    return quiet_fit(hum + [B.simulate(100, seed) for seed in range(6)], segments=True, fs=100, draws=150)


def seasonal_series(seed):
    return (
        made_up.simulate(SeasonalArma(0, 1, 0, 1, 4), [0.4, 0.5], 80, seed)
        .reshape(-1, 4)
        .cumsum(axis=0)
        .ravel()
    )


KINDS = {
    "fixed": fixed,
    "white noise": lambda: quiet_fit(armaspec.Process().simulate(120, 1), (0, 0, 0), trend="n", draws=100),
    "averaged": averaged,
    "selected": lambda: averaged().select(*averaged().orders.query("sampled")[["p", "q"]].iloc[-1]),
    "gappy": lambda: awkward(0),
    "differenced": lambda: awkward(1),
    "loaded": averaged,
    "from a trace": lambda: Fit.from_trace(fixed().idata, Y),
    "gappy flexible": lambda: quiet_fit(with_gaps(Y), "flexible", draws=150),
    "gappy averaged logarithm": lambda: quiet_fit(with_gaps(np.exp(Y / 10)), transform="log", draws=150),
    "gappy seasonal": lambda: quiet_fit(
        with_gaps(seasonal_series(1)), (0, 0, 1), seasonal_order=(0, 1, 1, 4), draws=150
    ),
    "segments": trials,
    "segments from a trace": lambda: Fit.from_trace(trials().idata, trials()),
    "epochs with a line": epochs,
    "selected epochs": lambda: epochs().select(
        *epochs().orders.query("family == 'arma'")[["p", "q"]].iloc[0]
    ),
    "flexible segments": lambda: quiet_fit(
        [with_gaps(Y), B.simulate(90, 2)], "flexible", segments=True, draws=150
    ),
    "seasonal segments": lambda: quiet_fit(
        [seasonal_series(2), with_gaps(seasonal_series(3))],
        (0, 0, 1),
        seasonal_order=(0, 1, 1, 4),
        segments=True,
        draws=150,
    ),
    "made-up line": made_up.with_line,
    "made-up flexible": lambda: made_up.flexible(beside_arma=False),
    "made-up mixture of families": lambda: made_up.flexible(beside_arma=True),
    "made-up airline": made_up.airline,
    "made-up seasonal average": made_up.seasonal_average,
}


@pytest.fixture(scope="module", params=KINDS)
def fit(request, tmp_path_factory):
    result = KINDS[request.param]()
    if request.param != "loaded":
        return result
    path = tmp_path_factory.mktemp("fits") / "fit.nc"
    result.save(path)
    return armaspec.load(path)


def future_exog(fit, steps):
    return np.zeros(steps) if "constant_data" in fit.idata else None


def is_from_trace(fit):
    return fit.settings["prior"] is None


def test_the_description(fit):
    summary = " ".join(fit.summary().split())
    assert fit.title in summary
    assert fit.convergence_advice() in summary
    assert fit.converged == fit.convergence_advice().startswith("Converged")
    assert fit.summary().table.loc["sigma", "median"] == pytest.approx(
        float(fit.idata.posterior.sigma.median()), rel=0.1
    )
    assert len(fit.lines) == len(fit.settings["mean_model"]["lines"])
    assert (fit.orders is None) == (
        fit.settings["weighted_under"] is None and fit.settings["order"] != "auto"
    )


def test_the_spectrum_agrees_with_its_features(fit):
    spectrum = fit.spectrum()
    draws = fit.spectrum_draws()
    exact = ~spectrum.capped
    np.testing.assert_allclose(spectrum.density[exact], draws.mean(("chain", "draw"))[exact])
    variance = fit.band_power(0, fit.fs / 2)
    assert float(draws.integrate("freq").median()) == pytest.approx(float(variance.median()), rel=0.03)
    assert float(fit.autocovariance(3)["median"][0]) == pytest.approx(float(variance.median()), rel=1e-5)
    halves = [fit.band_ratio(band, (0, fit.fs / 2)) for band in [(0, fit.fs / 7), (fit.fs / 7, fit.fs / 2)]]
    np.testing.assert_allclose(sum(halves), 1, rtol=1e-5)
    at_zero = fit.spectrum_draws([0.0]).squeeze("freq")
    np.testing.assert_allclose(fit.long_run_variance(), at_zero * fit.fs / 2)
    peak = fit.peak()
    assert peak.probability == peak.height.notnull().mean()
    # A peak that only the periodogram shows stands above the curve.
    is_on_curve = fit.peaks().source.head(1).ne("periodogram").all()
    for chain, draw in np.argwhere(peak.height.notnull().values)[: 3 if is_on_curve else 0]:
        at_top = fit.spectrum_draws([peak.frequency.values[chain, draw]]).values[chain, draw]
        np.testing.assert_allclose(peak.height.values[chain, draw], at_top, rtol=0.01)
    np.testing.assert_allclose(fit.impulse_response(2)["mean"][0], 1)
    assert (fit.roots().modulus < 1).all()


def test_the_verdict_and_what_it_rests_on(fit, request):
    observed = fit.idata.observed_data.y
    assert bool(fit.verdict.converged) == fit.converged
    assert len(fit.outliers) == 0
    residuals = fit.residuals
    assert len(residuals) == observed.size
    assert residuals[observed.isnull().values].isna().all()
    assert residuals.std() == pytest.approx(1, abs=0.2)
    # A third of that mixture is of models that have nothing to do with its series.
    assert fit.verdict.fits or "made-up mixture" in request.node.name
    assert (fit.checks().p_value > 0).all()
    assert fit.peaks().frequency.between(0, fit.fs / 2).all()


def test_the_slope_follows_the_spectrum(fit):
    band = np.array([0.44, 0.441]) * fit.fs
    rise = np.diff(np.log(fit.spectrum(band, "geometric").background))[0]
    assert float(fit.slope(tuple(band)).mean()) == pytest.approx(rise / np.diff(np.log(band))[0], abs=0.1)


def test_the_model_names_what_the_draws_do(fit):
    if is_from_trace(fit):
        with pytest.raises(InputError, match="trace"):
            _ = fit.model
        return
    drawn = {"sigma", "mean", "beta", "segment_beta"} & set(fit.idata.posterior.data_vars)
    assert drawn | {"y"} <= set(fit.model.named_vars)


def test_forecasts_agree_with_their_paths(fit):
    forecast = fit.forecast(6, future_exog(fit, 6), prob=0.8)
    inside = (forecast.lower < forecast.draws) & (forecast.draws < forecast.upper)
    assert float(inside.mean()) == pytest.approx(0.8, abs=0.06)
    assert float((forecast.draws < forecast["median"]).mean()) == pytest.approx(0.5, abs=0.08)
    assert float((forecast.draws.std(("chain", "draw")) / forecast.sd).mean()) == pytest.approx(1, abs=0.12)
    imputed = fit.impute()
    assert imputed.sizes["time"] == fit.idata.observed_data.y.isnull().sum()
    assert ((imputed.lower < imputed["mean"]) & (imputed["mean"] < imputed.upper)).all()


def test_the_trees_for_arviz(fit):
    assert az.summary(fit.idata, round_to="none").loc["sigma", "ess_bulk"] > 30
    tree = fit.predictive()
    held_out = fit.predictive(leave_one_out=True)
    assert np.isfinite(tree.posterior_predictive.y).all()
    # Knowing the future too can only sharpen a prediction.
    assert held_out.log_likelihood.y.mean() > tree.log_likelihood.y.mean() - 1e-9
    assert ("log_prior" in tree) != is_from_trace(fit)


def test_prior_draws(fit):
    if is_from_trace(fit):
        with pytest.raises(InputError, match="trace"):
            fit.prior_predictive()
        return
    replicates = fit.prior_predictive(40).prior_predictive.y
    assert replicates.shape[:2] == (1, 40)
    assert np.isfinite(replicates).all()


def test_the_pictures_and_the_report(fit, tmp_path):
    exog = future_exog(fit, 3)
    page = fit.report(tmp_path / "report.html", fit.forecast(3, exog)).read_text()
    assert "<h2>Forecast</h2>" in page
    assert ">nan<" not in page
    assert ("Unknown" in page) == is_from_trace(fit)
    np.testing.assert_allclose(fit.plot_spectrum().lines[0].get_ydata(), fit.spectrum().background)
    np.testing.assert_allclose(
        fit.plot_forecast(3, exog).lines[1].get_ydata(), fit.forecast(3, exog)["median"]
    )
    assert len(fit.plot_checks().axes) == 4
    assert fit.plot_roots().get_xlabel() == "Real part"
    if fit.orders is not None:
        assert fit.plot_orders().patches[0].get_width() == pytest.approx(fit.orders.probability[0])


def test_a_fit_is_at_no_distance_from_itself(fit):
    comparison = armaspec.compare({"one": fit, "same": pickle.loads(pickle.dumps(fit))})
    np.testing.assert_allclose(comparison.table[["kl_from_first", "loo_diff"]], 0, atol=1e-12)
    np.testing.assert_allclose(comparison.ratios.ratio, 1)
    assert (comparison.table.expected_loss > 0).all()


def test_saving_and_selecting(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = armaspec.load(tmp_path / "fit.nc")
    xr.testing.assert_identical(loaded.idata, fit.idata)
    assert list(loaded.idata.posterior.data_vars) == list(fit.idata.posterior.data_vars)
    with pytest.raises(InputError, match="not sampled"):
        fit.select(17, 9)
