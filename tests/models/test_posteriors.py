import arviz as az
import dense
import numpy as np
import pytensor.tensor as pt
import pytest
import xarray as xr
from fits import B, quiet_fit
from quadrature import FREQ, assert_means, quadrature

import armaspec
from armaspec import Process, priors
from armaspec.compiled import graphs
from armaspec.compiled.nuts import NutsSettings
from armaspec.models.integrated import integrated_model
from armaspec.models.stand_ins import likelihood_of
from armaspec.models.target import Target
from armaspec.process.families import Arma
from armaspec.process.polynomials import to_coefficients
from armaspec.sampling import ladder
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.series import as_observations
from armaspec.series.mean import MeanModel
from armaspec.series.regression import standardise

NILE = armaspec.read_series("nile").to_numpy(float)
SHORT = 2 + Process([0.7, -0.2]).simulate(48, 1)
GAPPY = np.where(np.isin(np.arange(80), [0, 14, 15, 30, 70, 71]), np.nan, Process([0.8]).simulate(80, 2))
REFERENCE_CASES = {
    "short ar1": (SHORT, (1, 0, 0), ["jeffreys", "superharmonic"]),
    "short ar2": (SHORT, (2, 0, 0), ["jeffreys", "superharmonic", "tanaka"]),
    "short arma": (SHORT, (1, 0, 1), ["jeffreys", "superharmonic"]),
    "short ma2": (SHORT, (0, 0, 2), ["superharmonic", "tanaka"]),
    "gaps": (GAPPY, (1, 0, 0), ["jeffreys", "superharmonic"]),
    "nile": (NILE, (1, 0, 1), ["jeffreys", "superharmonic"]),
    "nile differenced": (NILE, (0, 1, 1), ["jeffreys", "superharmonic"]),
    "white noise": (Process().simulate(60, 3), (1, 0, 1), ["jeffreys", "superharmonic"]),
}
# The means move by less than this on a grid twice as fine.
GRID_ERROR = 0.002


def target_of(y, prior, p, q):
    data = standardise(as_observations(y), MeanModel())
    return Target(likelihood_of(data, np.random.default_rng(1)), Arma(p, q), priors.as_prior(prior))


def gradients(target, points):
    return target.compiled.values_and_gradients(points)[1]


def assert_good(draws):
    assert az.rhat(draws).to_stacked_array("all", []).max() <= 1.01
    assert az.ess(draws).to_stacked_array("all", []).min() >= 1000


def assert_matches(fit, reference):
    draws = fit.idata.posterior.to_dataset()
    draws = draws.assign(log_sigma=np.log(draws.sigma), log_density=np.log(fit.spectrum_draws(FREQ)))
    assert_good(draws)
    assert_means(draws, reference.means, GRID_ERROR)


# The Nile's level breaks in 1898, which is no matter for the sampler.
@pytest.mark.filterwarnings("ignore:The model does not fit. There is a break")
@pytest.mark.parametrize(
    ("case", "prior"), [(case, prior) for case, (*_, names) in REFERENCE_CASES.items() for prior in names]
)
def test_reference_posteriors(case, prior):
    y, (p, d, q), _ = REFERENCE_CASES[case]
    fit = quiet_fit(y, (p, d, q), prior, "n" if d else "c", draws=4000)
    assert_matches(fit, quadrature(np.diff(y, d), p, q, 64, prior, mean=d == 0))


@pytest.mark.parametrize("prior", ["superharmonic", "jeffreys"])
def test_the_airline_model_matches_quadrature(prior):
    differences = Process(ma=np.r_[-0.4, np.zeros(10), -0.6, 0.24], sigma=0.04).simulate(71, 1)
    logs = 5 + np.cumsum(np.cumsum(np.r_[np.zeros(13), differences].reshape(-1, 12), axis=0))
    fit = quiet_fit(np.exp(logs), (0, 1, 1), prior, seasonal_order=(0, 1, 1, 12), transform="log", draws=4000)
    assert_matches(fit, quadrature(differences, 0, 1, 48, prior, mean=False, seasonal=(0, 1, 12)))


@pytest.mark.parametrize(
    ("y", "order"),
    [
        (armaspec.read_series("sunspots"), (3, 0, 3)),
        (armaspec.read_series("sunspots"), (9, 0, 0)),
        (Process([0.985]).simulate(200, 1), (1, 0, 0)),
        (B.simulate(14, 1), (2, 0, 1)),
        (Process().simulate(60, 1), (2, 0, 2)),
    ],
    ids=["sunspots33", "sunspots9", "near unit root", "14 points", "white noise22"],
)
def test_hard_cases_converge(y, order):
    assert_good(quiet_fit(y, order, draws=4000).idata.posterior.to_dataset())


@pytest.mark.parametrize(("p", "q", "side"), [(1, 1, 150), (2, 1, 36), (1, 2, 36)])
def test_overfitted_orders_match_quadrature(p, q, side):
    y = Process([0.3]).simulate(24, 5)
    expected = quadrature(y, p, q, side).means
    draws = quiet_fit(y, (p, 0, q), draws=4000).idata.posterior.to_dataset()
    assert_means(draws, {name: expected[name] for name in ("ar", "ma")}, 0.003)


def test_a_high_order_converges_without_a_mixture():
    process = Process(to_coefficients(0.3 * np.cos(np.arange(30.0) ** 2), 30)[0])
    fit = quiet_fit(process.simulate(300, 7), (30, 0, 0))
    assert fit.converged
    assert "jumped" not in fit.idata.sample_stats


def test_white_noise_has_the_textbook_posterior():
    y = 5 + Process().simulate(12, 1)
    draws = quiet_fit(y, (0, 0, 0), draws=4000).idata.posterior.to_dataset()
    assert set(draws) == {"sigma", "mean"}
    draws = draws.assign(precision=draws.sigma**-2, square=(draws["mean"] - y.mean()) ** 2)
    variance = y.var(ddof=1)
    assert_means(draws, {"mean": y.mean(), "precision": 1 / variance, "square": variance / 12 * 11 / 9}, 0)


def test_regression_coefficients_follow_generalised_least_squares():
    rng, n = np.random.default_rng(1), 60
    exog = np.c_[rng.normal(size=n) + 5, np.sqrt(np.arange(n))]
    y = exog @ [2, -1] + Process([0.6]).simulate(n, rng)
    point = (
        quiet_fit(y, (1, 0, 0), exog=exog, draws=250)
        .idata.posterior.to_dataset()
        .stack(all=["chain", "draw"])
    )
    design, scores = np.c_[np.ones(n), exog], []
    for ar, sigma, beta in zip(
        point.ar.values.T, point.sigma.values, np.c_[point["mean"], point.beta.T], strict=True
    ):
        weighted = design.T @ np.linalg.inv(ar ** np.abs(np.subtract.outer(range(n), range(n))) / (1 - ar**2))
        information = weighted @ design
        scores.append(
            np.linalg.cholesky(information).T @ (beta - np.linalg.solve(information, weighted @ y)) / sigma
        )
    np.testing.assert_allclose(np.mean(scores, axis=0), 0, atol=0.13)
    np.testing.assert_allclose(np.cov(np.transpose(scores)), np.eye(3), atol=0.18)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", ["jeffreys", "superharmonic:0.5", "reference", "uniform"])
def test_the_compiled_density_is_likelihood_times_prior(name, gaps):
    y, rng = B.simulate(50, 1), np.random.default_rng(2)
    y[[5, 30] if gaps else []] = np.nan
    target = target_of(y, name, 3, 2)
    points = rng.normal(size=(4, 5)) / 2

    def coefficients(x):
        return np.concatenate(to_coefficients(target.parameters.pacf(x), 3))

    def expected(x):
        ar, ma = np.split(coefficients(x), [3])
        jacobian = np.linalg.slogdet(dense.gradient(coefficients, x))[1]
        return dense.marginal(ar, ma, 0, np.ones((1, 50)), y) + priors.log_density(name, ar, ma) + jacobian

    assert np.ptp(target.evaluate(points).logp - [expected(x) for x in points]) < 1e-6
    bridged = target.bridged(0.1)
    numeric = dense.gradient(lambda x: bridged.evaluate(x[None]).logp[0], points[0])
    np.testing.assert_allclose(gradients(bridged, points)[0], numeric, atol=1e-5)


def test_pymc_itself_gives_the_posterior_of_the_model_that_is_compiled():
    y = B.simulate(60, 1)
    target = target_of(y, "uniform", 2, 1)
    model = integrated_model(target.bound.kernel, target.parameters, target.data(with_gradient=True))
    logp = model.compile_logp(mode="FAST_COMPILE")
    misses = []
    for x in np.random.default_rng(1).normal(size=(3, 3)) / 2:
        loglik = dense.marginal(*to_coefficients(np.tanh(x), 2), 0, np.ones((1, 60)), y)
        misses.append(logp({"pacf_free__": x}) - loglik - np.log1p(-(np.tanh(x) ** 2)).sum())
    assert np.ptp(misses) < 1e-6


@pytest.mark.parametrize("order", [(1, 0, 1), (2, 0, 0), "auto"])
def test_draws_depend_on_the_seed_and_not_on_the_cores(order):
    y = Process().simulate(60, 1)
    one, two = (quiet_fit(y, order, draws=150, chains=3, cores=cores).idata for cores in (1, 2))
    xr.testing.assert_identical(one, two)
    assert one.posterior.sigma.shape == (3, 150)
    assert not np.array_equal(
        one.posterior.sigma, quiet_fit(y, order, draws=150, chains=3, seed=2).idata.posterior.sigma
    )


def test_a_recorded_seed_repeats_an_unseeded_fit():
    first = quiet_fit(B.simulate(80, 1), (2, 0, 0), seed=None)
    xr.testing.assert_identical(
        first.idata, quiet_fit(B.simulate(80, 1), (2, 0, 0), seed=first.settings["seed"]).idata
    )


def test_no_order_or_prior_compiles_again(monkeypatch):
    quiet_fit(B.simulate(80, 1), (1, 0, 1))
    monkeypatch.setattr(graphs, "c_function", lambda *_: pytest.fail("It compiled again."))
    assert quiet_fit(B.simulate(200, 2), (2, 0, 1), "jeffreys", trend="ct").converged


def test_jeffreys_is_bounded_on_the_ma_side_and_says_so():
    fit = quiet_fit(Process(ma=[0.0, 0.95]).simulate(40, 1), (0, 0, 2), "jeffreys")
    assert fit.settings["convergence"][0]["ma_bound"] == pytest.approx(1 / 40)
    assert 0.97 < fit.idata.posterior.ma.sel(ma_lag=2).max() <= 1 - 1 / 40
    assert "obey the bound 1 + s >= 1/n = 0.025." in " ".join(fit.summary().split())


def test_custom_priors_match_the_built_in_ones_that_they_spell_out():
    y = Process([0.5, -0.3]).simulate(25, 1)
    for name, custom in [
        ("tanaka", priors.Custom(log_h=lambda ar, ma: pt.log1p(ar[1]))),
        ("uniform", priors.Custom(log_density=lambda ar, ma: -pt.log1p(-ar[1]))),
    ]:
        points = np.random.default_rng(1).normal(size=(5, 2))
        own, known = (target_of(y, prior, 2, 0) for prior in (custom, name))
        assert np.ptp(own.evaluate(points).logp - known.evaluate(points).logp) < 1e-9
        np.testing.assert_allclose(gradients(own, points), gradients(known, points), atol=1e-9)
    draws = quiet_fit(y, (2, 0, 0), custom).idata.posterior.to_dataset()
    assert_means(
        draws,
        {"ar": quiet_fit(y, (2, 0, 0), name, draws=20_000).idata.posterior.ar.mean(("chain", "draw")).values},
        0,
    )


def test_white_noise_at_a_far_too_high_order_gives_one_answer():
    y = Process().simulate(80, 2)
    first, second = (quiet_fit(y, (4, 0, 4), seed=seed).idata.posterior.ar for seed in (1, 2))
    assert np.all(
        abs(first.mean(("chain", "draw")) - second.mean(("chain", "draw")))
        < 0.12 * first.std(("chain", "draw"))
    )


def test_giving_up_says_what_to_change(monkeypatch):
    feeble = Effort(NutsSettings(tune=10, target_accept=0.999, maxdepth=1), passes=(2,))
    monkeypatch.setattr(ladder, "TUNING", TUNING._replace(ladder=(feeble,)))
    with pytest.warns(armaspec.ConvergenceWarning, match="lower the order"):
        fit = quiet_fit(Process().simulate(100, 1), (4, 0, 4))
    assert not fit.converged
