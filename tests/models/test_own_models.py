import dense
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from fits import B
from quadrature import assert_means, quadrature

from armaspec import InputError, Process, models


@pytest.mark.parametrize("mode", ["FAST_COMPILE", "NUMBA"])
def test_logp_and_gradient(mode):
    point, y = pt.dvector(), B.simulate(30, 1)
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
    sides = (trace.posterior.ar.values + trace.posterior.ma.values > 0).mean(axis=(1, 2))
    assert np.all((sides > 0.05) & (sides < 0.95))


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
    with pm.Model(), pytest.raises(InputError, match="length n"):
        models.add_coefficients(0, 2, "jeffreys")
