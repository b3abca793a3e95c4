import numpy as np
import pytest
from arviz_stats.base import array_stats
from fits import B, quiet_fit, sunspots
from scipy import stats

import armaspec
from armaspec import Process
from armaspec.diagnostics.curves import point_estimate
from armaspec.diagnostics.tails import pareto_k

# These tests fit low orders on purpose. test_verdict.py tests the warning.
pytestmark = pytest.mark.filterwarnings("ignore::armaspec.ModelWarning")

WALK = np.cumsum(Process().simulate(60, 1))


@pytest.mark.parametrize("draws", [30, 200, 225, 4000])
def test_pareto_k_is_arviz_s(draws):
    rng = np.random.default_rng(draws)
    rows = np.vstack([rng.uniform(size=(3, draws)) ** -power for power in (-1, 0.2, 0.7, 3)])
    expected = array_stats.pareto_khat(rows, chain_axis=None, r_eff=1.0, tail="right")
    np.testing.assert_allclose(pareto_k(np.sort(rows)), expected, rtol=1e-8)


@pytest.mark.parametrize("k", [0.4, 0.6, 0.7, 0.8, 1, 1.3, 2])
def test_the_estimate_is_steady_on_either_side_of_the_cap(k):
    """Each row stands for a seed. From k = 1 on, the mean is infinite."""
    rows = np.sort(np.random.default_rng(1).uniform(size=(30, 4000)) ** -k)
    values = point_estimate(rows, "mean").value
    assert values.max() < 1.5 * values.min()
    assert np.all((0.95**-k < values) & (values < 0.05**-k))


@pytest.mark.parametrize("law", [stats.lognorm(1.0), stats.chi2(1), stats.beta(0.25, 1), stats.invgamma(3)])
def test_a_sound_mean_is_left_alone(law):
    rows = np.sort(law.rvs((30, 4000), random_state=1))
    estimate = point_estimate(rows, "mean")
    assert not estimate.capped.any()
    np.testing.assert_array_equal(estimate.value, rows.mean(axis=1))


@pytest.mark.parametrize("prior", ["superharmonic", "reference"])
def test_the_density_is_usable_at_a_unit_root(prior):
    fits = [quiet_fit(WALK, (1, 0, 0), prior, seed=seed) for seed in range(4)]
    tables = [fit.spectrum([0, 0.001, 0.003, 0.01, 0.25]) for fit in fits]
    densities = np.array([table.density for table in tables])
    assert np.all(densities.max(axis=0) < 1.5 * densities.min(axis=0))
    for table in tables:
        assert ((table.lower < table.density) & (table.density < table.upper)).all()
        assert table.capped.values[[0, -1]].tolist() == [True, False]
    assert armaspec.kl_loss(fits[0], fits[1]) < 1e-3


def test_no_moment_is_given_that_does_not_exist():
    fit = quiet_fit(WALK, (2, 0, 0), "jeffreys")
    table = fit.summary().table
    assert table.isna().stack()[lambda absent: absent].index.tolist() == [("mean", "mean"), ("mean", "sd")]
    assert "nan" not in fit.summary()
    assert fit.autocovariance(2)["mean"].isnull().all()
    assert fit.autocovariance(2)["median"].notnull().all()
    assert sunspots((2, 0, 0)).summary().table.notna().all(axis=None)


def test_twenty_draws_can_be_compared():
    y = B.simulate(60, 1)
    fits = [quiet_fit(y, (p, 0, 0)) for p in (1, 2)]
    few = [armaspec.Fit(fit.idata.isel(draw=slice(5), missing_dims="ignore")) for fit in fits]
    rough, fine = (armaspec.compare({"one": pair[0], "two": pair[1]}) for pair in (few, fits))
    np.testing.assert_allclose(rough.scores.elpd_loo, fine.scores.elpd_loo, atol=2)
    assert rough.scores.loo_k.isna().all()
    assert len(rough.plot().axes) == 2
