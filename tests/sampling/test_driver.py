"""The whole sampler, on densities whose distributions are known."""

import numpy as np
import pytest
from plain_densities import TWO_MODES, Plain
from scipy import stats

from armaspec.sampling import descendants, driver
from armaspec.sampling.chains import Chains, Request, run_nuts
from armaspec.sampling.detours import plan_detour, resample_in_order
from armaspec.sampling.modes import climbed, distinct_modes
from armaspec.sampling.tuning import TUNING
from armaspec.threads import Workers

# A thousandth of the Kolmogorov-Smirnov distances of 5,000 independent draws are larger.
MAX_DISTANCE = 0.028
DRAWS = Request(draws=5000, chains=4)


def modes_from(density, *firsts):
    starts = np.full((len(firsts), density.size), 0.5)
    starts[:, 0] = firsts
    return distinct_modes(density, climbed(density, starts))


def assert_follows(density, points):
    assert stats.kstest(points[:, 0], density.cdf).statistic < MAX_DISTANCE
    assert stats.kstest(points[:, 1], "norm").statistic < MAX_DISTANCE


def test_climbs_find_each_mode_once_with_its_mass_and_width():
    first, second = modes_from(TWO_MODES, -1, 2, 11.5, 12.3)
    np.testing.assert_allclose([first.point, second.point], [[0, 0], [12, 0]], atol=0.01)
    np.testing.assert_allclose(np.exp([first.log_mass, second.log_mass]) / (2 * np.pi), [0.7, 0.3], rtol=1e-3)
    np.testing.assert_allclose(second.basis @ second.basis.T, np.diag([0.04, 1]), atol=1e-4)


@pytest.mark.parametrize("dimensions", [2, 20])
def test_one_mode_needs_no_mixture(dimensions):
    density = Plain(dimensions=dimensions)
    found = driver.sample(density, modes_from(density, 1), DRAWS, np.random.default_rng(1))
    assert found.convergence.converged
    assert not found.proposals
    assert_follows(density, found.chains.points)


def test_distant_modes_get_their_true_weights_in_every_chain():
    found = driver.sample(TWO_MODES, modes_from(TWO_MODES, 1, 12.1), DRAWS, np.random.default_rng(1))
    assert found.convergence.converged
    assert_follows(TWO_MODES, found.chains.points)
    np.testing.assert_allclose((found.chains.points[:, 0] > 6).reshape(4, -1).mean(axis=1), 0.3, atol=0.03)


def test_the_draws_do_not_depend_on_the_cores():
    modes = modes_from(TWO_MODES, 1, 12.1)
    one, two = (
        driver.sample(TWO_MODES, modes, Request(200, 3, Workers(cores)), np.random.default_rng(1))
        for cores in (1, 2)
    )
    np.testing.assert_array_equal(one.chains.points, two.chains.points)


SKEWED = {"share": 0.4, "centre": 1.5, "sd": 0.6}


@pytest.mark.parametrize(
    "density",
    [Plain(wall_power=1.0), Plain(**SKEWED, cheaper=Plain(share=1.0, centre=0.9, sd=1.0))],
    ids=["bridge", "stand-in"],
)
def test_a_detour_ends_at_the_posterior_itself(density):
    rng = np.random.default_rng(1)
    rough = 1.2 * rng.standard_normal((200, 2))
    detour = plan_detour(density, rough, np.eye(2), TUNING.careful)
    assert detour.density is not density
    chains = run_nuts(density, rough, np.eye(2), TUNING.careful, Request(10_000, 4), rng)
    assert_follows(density, chains.points)
    # Near zero the densities that NUTS ran on differ most from the true ones.
    near_zero = np.mean(np.abs(chains.points[:, 0]) < 0.4)
    assert near_zero == pytest.approx(density.cdf(0.4) - density.cdf(-0.4), rel=0.06)
    np.testing.assert_allclose(chains.evaluation.logp, density.evaluate(chains.points).logp)


def test_a_poor_stand_in_is_not_used():
    density = Plain(share=1.0, sd=0.2, cheaper=Plain(**SKEWED))
    rough = np.random.default_rng(1).normal(size=(200, 2))
    assert plan_detour(density, rough, np.eye(2), TUNING.careful).is_posterior


def test_resampling_keeps_the_order_and_is_unbiased():
    rng = np.random.default_rng(1)
    weights = np.r_[rng.exponential(size=9), 1e-300]
    picks = np.array([resample_in_order(np.log(weights), 7, rng) for _ in range(4000)])
    assert np.all(np.diff(picks) >= 0)
    counts = (picks[..., None] == np.arange(10)).sum(axis=1)
    expected = 7 * weights / weights.sum()
    assert np.all(np.abs(counts - expected) < 1)
    np.testing.assert_allclose(counts.mean(axis=0), expected, atol=0.03)


def test_a_fold_brings_chains_up_to_an_edge_without_divergences():
    density = Plain(edge=0.3)
    rng = np.random.default_rng(1)
    rough = density.exact_draws(400, rng)
    chains = run_nuts(density, rough[rough[:, 0] < 0.3], np.eye(2), TUNING.careful, Request(10_000, 4), rng)
    assert stats.kstest(chains.points[:, 0], stats.truncnorm(-np.inf, 0.3).cdf).statistic < MAX_DISTANCE
    assert chains.statistics["diverging"].mean() < 0.05


POOR_NORMAL = (np.array([1.0, -0.3]), np.array([[0.7, 0], [0.3, 1.4]]), 1.6)


@pytest.mark.parametrize(
    "poor", [descendants.Normal(*POOR_NORMAL), descendants.NormalInBlocks(*POOR_NORMAL, sizes=(1, 1))]
)
@pytest.mark.parametrize("cheaper", [None, Plain(share=1.0, centre=0.9)], ids=["direct", "by a stand-in"])
def test_descendants_keep_the_distribution_whatever_the_normal_approximation(cheaper, poor):
    density = Plain(**SKEWED, cheaper=cheaper)
    rng = np.random.default_rng(1)
    start = density.exact_draws(20_000, rng)
    chains = Chains(
        start,
        density.evaluate(start),
        {"diverging": np.zeros(len(start), bool), "energy": np.zeros(len(start))},
    )
    descent = descendants.Descent(poor, draws=4, moves=3)
    last = descendants.with_descendants(density, chains, descent, Workers(), rng).take(
        np.arange(3, 4 * len(start), 4)
    )
    assert last.statistics["jumped"].mean() > 0.8
    assert stats.kstest(last.points[:, 0], density.cdf).pvalue > 0.003
    assert stats.kstest(last.points[:, 1], "norm").pvalue > 0.003


def test_modes_get_their_true_weights_when_the_jumps_are_made_on_a_stand_in():
    density = Plain(share=0.3, centre=12.0, sd=0.2, cheaper=Plain(share=0.37, centre=12.0, sd=0.2))
    found = driver.sample(density, modes_from(density, 1, 12.1), DRAWS, np.random.default_rng(1))
    assert found.convergence.converged
    assert_follows(density, found.chains.points)
