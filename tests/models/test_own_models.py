import os
import signal

import arviz as az
import dense
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from fits import B
from quadrature import assert_means, quadrature
from scipy import stats

import armaspec
from armaspec import InputError, Process, models
from armaspec.sampling import chains


@pytest.mark.parametrize("mode", ["FAST_COMPILE", "NUMBA"])
def test_logp_and_gradient(mode):
    point = pt.dvector()
    y = B.simulate(30, 1)
    y[[0, 7, 8]] = np.nan
    logp = pm.logp(models.ARMA.dist(point[:3], point[3:5], point[5], point[6], n=30), y)
    function = pytensor.function([point], [logp, pt.grad(logp, point)], mode=mode)

    def expected(at):
        return dense.loglik(at[:3], at[3:5], y - at[6], at[5])

    at = np.array([0.9, -0.5, 0.1, 0.4, 0.2, 1.3, 0.2])
    value, slopes = function(at)
    assert value == pytest.approx(expected(at), abs=1e-9)
    np.testing.assert_allclose(slopes, dense.gradient(expected, at), atol=1e-5)
    assert function(np.r_[1.5, at[1:]])[0] == -np.inf


def test_leading_axes_are_independent_series():
    ar, y = np.array([[0.5], [-0.3]]), np.random.default_rng(1).normal(size=(2, 20))
    values = pm.logp(models.ARMA.dist(ar, sigma=[1.0, 2.0], n=20), y).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(values, [dense.loglik(ar[k], [], y[k], k + 1.0) for k in range(2)])


def test_random_draws_have_the_stationary_covariance():
    series = models.ARMA.dist([0.9, -0.5], [0.4], 2.0, mu=10.0, shape=(4000, 4))
    draws, expected = pm.draw(series, random_seed=1), 4 * dense.covariance([0.9, -0.5], [0.4], 4)
    np.testing.assert_allclose(draws.mean(axis=0), 10, atol=0.25)
    np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.08 * expected[0, 0])


def test_a_users_model_crosses_the_wall_and_matches_quadrature():
    y = Process().simulate(40, 3)
    with pm.Model():
        ar, ma = models.add_coefficients(1, 1)
        models.ARMA("y", ar, ma, pt.exp(pm.Flat("log_sigma")), pm.Normal("mean", 0, 100), observed=y)
        trace = models.sample(draws=2000, seed=1, progressbar=False)
        replicates = pm.sample_posterior_predictive(
            trace.isel(draw=slice(5), missing_dims="ignore"), progressbar=False
        )
    assert replicates.posterior_predictive.y.shape == (4, 5, 40)
    expected = quadrature(y, 1, 1, 120).means
    assert_means(trace.posterior.to_dataset(), {name: expected[name] for name in ("ar", "ma")})
    assert "jumped" in trace.sample_stats
    sides = (trace.posterior.ar.values + trace.posterior.ma.values > 0).mean(axis=(1, 2))
    assert np.all((sides > 0.05) & (sides < 0.95))


def test_a_users_curve_gives_a_fit_and_pointwise_terms():
    t = np.arange(150)
    y = 10 * np.exp(-t / 50) + Process([0.6], sigma=0.5).simulate(150, 1)
    y[[3, 50, 51]] = np.nan
    with pm.Model():
        curve = pm.Deterministic("curve", pm.Normal("height", 0, 20) * np.exp(-t / 50))
        ar, ma = models.add_coefficients(1, 0)
        models.ARMA("y", ar, ma, pt.exp(pm.Flat("log_sigma")), curve, observed=np.ma.masked_invalid(y))
        pm.Deterministic("sigma", pt.exp(pm.modelcontext(None)["log_sigma"]))
        trace = models.sample(seed=1, progressbar=False)
    linear = armaspec.fit(y, (1, 0, 0), trend="n", exog=np.exp(-t / 50), seed=1, progressbar=False)
    assert armaspec.kl_loss(armaspec.Fit.from_trace(trace, y, mean="curve"), linear) < 1e-4
    ours, theirs = az.loo(trace), az.loo(linear.predictive(leave_one_out=True))
    assert ours.n_data_points == 147
    assert ours.elpd == pytest.approx(theirs.elpd, abs=0.3)


def test_each_series_of_a_batch_keeps_its_own_gaps_in_the_pointwise_terms():
    y = np.random.default_rng(1).normal(size=(2, 6))
    y[0, 2] = y[1, 4] = np.nan
    with pm.Model(coords={"site": ["a", "b"], "time": range(6)}):
        sigma = pm.HalfNormal("sigma")
        models.ARMA("y", sigma=sigma, observed=y, dims=("site", "time"))
        models.ARMA("first", sigma=sigma, observed=y[0], dims="time")
        models.ARMA("second", sigma=sigma, observed=y[1], dims="time")
        pm.Normal("other", 0, sigma, observed=y[0, :2])
        observed = pm.backends.arviz.find_observations(pm.modelcontext(None))
        dims = {"y": ["site", "time"], "first": ["time"], "second": ["time"]}
        posterior = {"sigma": np.array([[1.0, 2.0]])}
        trace = az.from_dict({"posterior": posterior, "observed_data": observed}, dims=dims)
        terms = models.add_log_likelihood(trace).log_likelihood
    for name, values in {"y": y.ravel(), "first": y[0], "second": y[1], "other": y[0, :2]}.items():
        expected = stats.norm.logpdf(values[~np.isnan(values)], scale=[[1.0], [2.0]])
        np.testing.assert_allclose(terms[name][0], expected)


def test_a_batch_of_series_compiles_without_python_in_the_loop():
    """PyTensor warns when it has to call back, and warnings are errors here."""
    ar = pt.dmatrix()
    y = np.random.default_rng(1).normal(size=(2, 20))
    slopes = pt.grad(pm.logp(models.ARMA.dist(ar, n=20), y).sum(), ar).eval(
        {ar: [[0.5], [0.1]]}, mode="NUMBA"
    )
    np.testing.assert_allclose(
        slopes[1], dense.gradient(lambda at: dense.loglik(at, [], y[1]), np.array([0.1]))
    )


def test_ctrl_c_is_raised_as_such(monkeypatch):
    run_chain = chains.run_chain

    def pressing(*arguments, **options):
        options["settings"] = options["settings"]._replace(tune=10**7)
        options["on_progress"] = lambda done: pressed or pressed.append(os.kill(os.getpid(), signal.SIGINT))
        return run_chain(*arguments, **options)

    pressed = []
    monkeypatch.setattr(chains, "run_chain", pressing)
    with pm.Model():
        pm.Normal("x")
        with pytest.raises(KeyboardInterrupt):
            models.sample(chains=2, cores=2, progressbar=False)


def test_a_proper_prior_gives_prior_draws_and_its_log_density():
    with pm.Model() as model:
        ar, _ = models.add_coefficients(2, 0, prefix="noise_")
    np.testing.assert_allclose(
        pm.draw(ar, 2000, random_seed=1, mode="FAST_COMPILE").mean(axis=0), [0, -1 / 3], atol=0.06
    )
    x = np.array([0.3, -0.5])
    jacobian = np.prod(1 - np.tanh(x) ** 2) * (1 - np.tanh(x[1]))
    assert model.compile_logp(mode="FAST_COMPILE")({"noise_pacf_free__": x}) == pytest.approx(
        np.log(jacobian)
    )


def test_refusals():
    with pm.Model():
        with pytest.raises(InputError, match="length n"):
            models.add_coefficients(0, 2, "jeffreys")
        with pytest.raises(InputError, match="length of an ARMA variable is unknown"):
            models.ARMA("y", [0.5])
        pm.Bernoulli("switch", 0.5)
        with pytest.raises(InputError, match="discrete"):
            models.sample()
