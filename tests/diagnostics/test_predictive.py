from functools import cache

import arviz as az
import dense
import made_up
import numpy as np
import pytensor.tensor as pt
import pytest
from fits import B, awkward, draw_of, quiet_fit
from scipy import special, stats

import armaspec
from armaspec import InputError, Process, priors
from armaspec.diagnostics import predictive
from armaspec.diagnostics.checks import failed
from armaspec.fitting import fit_quietly
from armaspec.process.families import Arma
from armaspec.series.mean import MeanModel


def last_given_the_rest(ar, ma, d, u):
    """Dense: the mean and standard deviation at σ = 1 of the last point, given the other observed ones."""
    seen = np.r_[np.isfinite(u[:-1]), True]
    row = dense.precision(ar, ma, d, seen)[-1]
    return -row[:-1] @ u[seen][:-1] / row[-1], row[-1] ** -0.5


def drift_of(fit, d, chain, draw):
    """After one difference the mean is a drift."""
    return float(fit.idata.posterior["mean"][chain, draw]) if d == 1 else 0.0


def misfit(y, order, *arguments, **options):
    """Of a model that is meant to be wrong, or too simple for a real series."""
    return fit_quietly(y, order, *arguments, seed=1, progressbar=False, **options)


@cache
def sunspots(order):
    return misfit(armaspec.read_series("sunspots"), order)


@pytest.mark.parametrize("d", [0, 1, 2])
def test_terms_match_the_dense_conditional_normal(d):
    fit = awkward(d)
    (ar, ma, sigma, mean), y = draw_of(fit, 1, 7), fit.idata.observed_data.y.values
    u = y - mean - drift_of(fit, d, 1, 7) * np.arange(len(y))
    seen = np.isfinite(y)
    precision = dense.precision(ar, ma, d, seen) / sigma**2
    spread = np.diag(precision) ** -0.5
    expected = stats.norm.logpdf(precision @ u[seen] * spread**2, scale=spread)
    np.testing.assert_allclose(fit.predictive(leave_one_out=True).log_likelihood.y[1, 7], expected, atol=1e-6)
    laws = [(u[t], *last_given_the_rest(ar, ma, d, u[: t + 1])) for t in np.flatnonzero(seen)[d:]]
    expected = [stats.norm.logpdf(value, centre, sigma * scale) for value, centre, scale in laws]
    np.testing.assert_allclose(fit.predictive().log_likelihood.y[1, 7], expected, atol=1e-6)


@pytest.mark.parametrize("d", [0, 1, 2])
def test_forecasts_match_the_dense_mixture(d):
    fit, rain = awkward(d), np.array([0.5, -1.0, 2.0])
    few = armaspec.Fit(fit.idata.isel(draw=slice(3), missing_dims="ignore"))
    y, laws = fit.idata.observed_data.y.values, []
    for chain, draw in np.ndindex(4, 3):
        ar, ma, sigma, mean = draw_of(few, chain, draw)
        drifted = drift_of(few, d, chain, draw) * np.arange(len(y) + 3)
        centre, scale = last_given_the_rest(ar, ma, d, np.r_[y - mean, [np.nan] * 3] - drifted)
        centre += drifted[-1]
        slope = float(few.idata.posterior.beta[chain, draw, 0])
        laws.append(
            (centre + mean[0] + slope * (rain[2] - float(fit.idata.constant_data.exog[0, 0])), sigma * scale)
        )
    result, (centres, scales) = few.forecast(3, {"rain": rain}), np.transpose(laws)
    assert result["mean"][2] == pytest.approx(centres.mean())
    assert stats.norm.cdf(float(result.upper[2]), centres, scales).mean() == pytest.approx(0.95, abs=1e-6)
    assert str(result.time.values[0])[:7] == "2005-11"


@pytest.mark.parametrize("gaps", [False, True])
def test_a_long_history_is_cut_without_changing_the_forecast(gaps, monkeypatch):
    y = np.cumsum(B.simulate(3000, 1) + 0.5)
    y[[2990, 2500] if gaps else []] = np.nan
    fit = quiet_fit(y, (2, 1, 1), trend="ct", period=7, draws=25)
    cut = fit.forecast(5).drop_vars("draws")
    monkeypatch.setattr("armaspec.diagnostics.forecasts.SHORT_SERIES", 10**6)
    whole = fit.forecast(5).drop_vars("draws")
    np.testing.assert_allclose(cut.to_dataarray(), whole.to_dataarray(), rtol=1e-8)


def test_leave_one_out_matches_refitting():
    y = B.simulate(50, 4)
    scores = az.loo(quiet_fit(y, (2, 0, 0)).predictive(leave_one_out=True), pointwise=True).elpd_i.values
    for t in (0, 17, 49):
        refit, terms = quiet_fit(np.where(np.arange(50) == t, np.nan, y), (2, 0, 0), draws=500), []
        imputed = refit.impute().draws.values.ravel()
        assert stats.norm.logpdf(y[t], imputed.mean(), imputed.std()) == pytest.approx(scores[t], abs=0.2)
        for chain, draw in np.ndindex(4, 60):
            ar, ma, sigma, mean = draw_of(refit, chain, 8 * draw)
            process = Process(ar, ma, sigma)
            terms.append(process.loglik(y - mean) - process.loglik(refit.idata.observed_data.y.values - mean))
        assert special.logsumexp(terms) - np.log(240) == pytest.approx(scores[t], abs=0.05)


def test_power_scaling_matches_changing_the_priors_power():
    y = Process([0.8]).simulate(20, 1)
    tree = quiet_fit(y, (1, 0, 0), "reference", draws=8000).predictive()
    weights = np.exp(-0.5 * (tree.log_prior.joint + np.log(tree.posterior.sigma)).values.ravel())
    halved = priors.Custom(log_density=lambda ar, ma: -pt.log1p(-(ar[0] ** 2)) / 4)
    refit, ar = (
        quiet_fit(y, (1, 0, 0), halved, draws=8000).idata.posterior.ar.values.mean(),
        tree.posterior.ar.values.ravel(),
    )
    assert abs(ar.mean() - refit) > 0.015
    assert np.average(ar, weights=weights) == pytest.approx(refit, abs=0.007)


def test_replicates_are_fresh_and_leave_one_out_draws_are_not():
    fit = sunspots((2, 0, 1))
    y = fit.idata.observed_data.y.values
    fresh, local = (fit.predictive(loo).posterior_predictive.y.values[0, :200] for loo in (False, True))
    assert abs(np.mean([np.corrcoef(row, y)[0, 1] for row in fresh])) < 0.05
    assert np.mean([np.corrcoef(row[1:], row[:-1])[0, 1] for row in fresh]) == pytest.approx(0.82, abs=0.03)
    assert np.corrcoef(local.mean(axis=0), y)[0, 1] > 0.95


@pytest.mark.parametrize("which", ["differenced", "averaged"])
def test_arviz_works_unmodified(which):
    y = B.simulate(300, 3)
    # In 70 points a few are so influential that ArviZ rightly warns of its leave-one-out estimate.
    fit, rival = (
        (awkward(1, 200), awkward(1, 200))
        if which == "differenced"
        else (quiet_fit(y, candidates=[(2, 0), (3, 0), (2, 1)]), misfit(y, (1, 0, 0)))
    )
    tree, held_out = fit.predictive(), fit.predictive(leave_one_out=True)
    sigma = az.summary(fit.idata, round_to="none").loc["sigma"]
    assert sigma["r_hat"] == pytest.approx(1, abs=0.02)
    assert sigma["mean"] == pytest.approx(2 if which == "differenced" else 1, rel=0.2)
    assert len(az.psense_summary(tree, var_names=["sigma"])) == 1
    assert np.isfinite(az.loo(held_out).elpd)
    if rival is not fit:
        assert az.compare({"fit": held_out, "rival": rival.predictive(True)}).index[0] == "fit"
    for plot, argument in [(az.plot_ppc_dist, tree), (az.plot_ppc_tstat, tree), (az.plot_loo_pit, held_out)]:
        assert plot(argument).viz["figure"].item().axes
    for plot in (az.plot_trace, az.plot_pair):
        assert plot(fit.idata, var_names=["sigma", "ar"], coords={"ar_lag": [1]}).viz["figure"].item().axes


def test_checks_fire_on_wrong_models():
    assert {"whiteness", "flatness", "autocorrelation"} <= set(
        failed(sunspots((1, 0, 0)).checks(), "spectrum")
    )
    heavy = misfit(np.random.default_rng(1).standard_t(3, 400), (1, 0, 0)).checks()
    assert "kurtosis" in failed(heavy, "normality")
    assert not failed(heavy, "spectrum")
    line = np.sin(2 * np.arange(400)) / 2 + Process().simulate(400, 1)
    assert "periodogram" in failed(misfit(line, (1, 0, 0)).checks(), "spectrum")


def test_checks_stay_quiet_on_right_models():
    fits = [quiet_fit(B.simulate(200, seed), (2, 0, 1), draws=200) for seed in range(12)] + [
        awkward(d) for d in range(3)
    ]
    values = np.array([fit.checks().p_value for fit in fits])
    assert (values < 0.01).any(axis=1).sum() <= 1
    assert 0.35 < values.mean() < 0.7


def test_prior_predictive_needs_a_proper_prior():
    tree = sunspots((2, 0, 0)).prior_predictive(2000)
    # Flat on the triangle with corners (±2, −1) and (0, 1).
    np.testing.assert_allclose(tree.prior.ar.mean(("chain", "draw")), [0, -1 / 3], atol=0.06)
    assert tree.prior_predictive.y.shape == (1, 2000, 309)
    assert az.plot_ppc_dist(tree, group="prior_predictive").viz["figure"].item().axes
    with pytest.raises(InputError, match="improper"):
        quiet_fit(B.simulate(50, 1), (2, 0, 0), "jeffreys").prior_predictive()


def test_long_series_are_thinned_and_say_so(monkeypatch):
    monkeypatch.setattr(predictive, "BUDGET", predictive.BUDGET._replace(max_values=20_000))
    tree = sunspots((2, 0, 0)).predictive()
    assert tree.log_likelihood.y.shape == (4, 25, 200)
    assert tree.posterior.sigma.shape == (4, 25)
    assert tree.attrs["thinning"] == "Thinned to 100 of 4,000 draws and the last 200 of 309 points."


def test_prior_predictive_follows_the_prior_over_orders():
    fit = sunspots("auto")
    prior = fit.prior_predictive(1000).prior
    is_white = (prior.ar == 0).all("ar_lag") & (prior.ma == 0).all("ma_lag")
    expected = fit.orders.set_index("label").prior_probability["ARMA(0,0)"]
    assert float(is_white.mean()) == pytest.approx(expected, abs=0.05)
    assert "heaviest member" in made_up.flexible(beside_arma=True).prior_predictive(20).attrs["note"]


def test_forecast_paths_are_joint():
    own = made_up.component(Arma(1, 0), [0.8], noise=0.0, count=4000)
    fit = made_up.fit_of([own], B.simulate(30, 1), MeanModel(trend="n"), draws=2000)
    weights = np.cumsum(0.8 ** np.arange(12))
    assert float(fit.forecast(12).draws.sum("time").var()) == pytest.approx(weights @ weights, rel=0.07)


def test_a_logarithm_is_undone_in_forecasts_and_imputations():
    logs = np.r_[B.simulate(30, 1), np.nan, 0.0]
    own = made_up.component(Arma(0, 0), [], beta=[6.0], sigma=0.5, noise=0.0, count=4000)
    fit = made_up.fit_of([own], logs, MeanModel(), transform="log", draws=2000)
    law = stats.lognorm(0.5, scale=np.exp(6))
    forecast = fit.forecast(1).squeeze()
    quantiles = [forecast.lower, forecast["median"], forecast.upper]
    np.testing.assert_allclose(quantiles, law.ppf([0.05, 0.5, 0.95]), rtol=1e-6)
    mean, square = (law.expect(lambda x, k=k: x**k, ub=law.ppf(0.9995), conditional=True) for k in (1, 2))
    np.testing.assert_allclose([forecast["mean"], forecast.sd], [mean, np.sqrt(square - mean**2)], rtol=1e-4)
    assert fit.impute()["mean"].item() == pytest.approx(mean, rel=0.03)
    assert fit.spectrum().series == "log of y"
