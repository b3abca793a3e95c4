"""What `compiled/nuts.py` assumes of nutpie's internals."""

import os
import signal
import time

import numpy as np
import pymc as pm
import pytest
from plain_densities import Plain
from scipy import stats

from armaspec.compiled.nuts import STATISTICS, NutsSettings, UsersModel, run_chain

SETTINGS = NutsSettings(tune=100, target_accept=0.8, maxdepth=6)


def test_a_chain_has_its_draws_without_warm_up_and_each_ones_statistics():
    density = Plain(dimensions=3)
    chain = run_chain(density.compiled, 2000, 1, SETTINGS)
    assert chain.points.shape == (2000, 3)
    assert {name: len(values) for name, values in chain.statistics.items()} == dict.fromkeys(
        STATISTICS.values(), 2000
    )
    # The weights of a detour rest on this.
    np.testing.assert_allclose(chain.statistics["lp"], density.evaluate(chain.points).logp)
    np.testing.assert_allclose(np.cov(chain.points.T), np.eye(3), atol=0.15)


def test_the_seed_and_the_settings_reach_nutpie():
    density = Plain().compiled
    first, again, other = (run_chain(density, 50, seed, SETTINGS).points for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    cautious = run_chain(density, 200, 1, NutsSettings(tune=200, target_accept=0.999, maxdepth=2)).statistics
    assert cautious["acceptance_rate"].mean() > 0.98
    assert cautious["tree_depth"].max() == 2


def test_a_point_without_a_density_is_a_divergence_and_no_error():
    chain = run_chain(Plain(edge=0.5).compiled, 500, 1, SETTINGS)
    assert chain.points[:, 0].max() < 0.5
    assert chain.statistics["diverging"].any()


def test_progress_is_reported_and_ctrl_c_ends_a_long_chain():
    steps = []

    def press_once(done):
        steps.append(done)
        if len(steps) == 2:
            os.kill(os.getpid(), signal.SIGINT)

    slow = NutsSettings(tune=10**7, target_accept=0.99, maxdepth=8)
    density = Plain().compiled
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        run_chain(density, 10, 1, slow, press_once)
    assert time.monotonic() - began < 10
    assert max(steps) < slow.tune


def test_a_users_model_is_a_row_of_its_transformed_variables():
    with pm.Model() as model:
        centre = pm.Data("centre", np.float64(0))
        x = pm.Normal("x", centre, shape=2)
        pm.Deterministic("product", pm.LogNormal("size") * x)
    compiled = UsersModel(model)
    point = np.zeros(3)
    point[compiled.places["x"]] = [0.5, -1]
    point[compiled.places["size_log__"]] = 0.3
    densities = {centre: compiled.density(centre=centre) for centre in (0.0, 2.0)}
    for centre, density in densities.items():
        (value,), (gradient,) = density.values_and_gradients(point[None])
        assert value == pytest.approx(stats.norm.logpdf([0.5 - centre, -1 - centre, 0.3]).sum())
        np.testing.assert_allclose(gradient[compiled.places["x"]], [centre - 0.5, centre + 1])
    product = compiled.variables(np.tile(point, (4, 5, 1)))["product"]
    np.testing.assert_allclose(product, np.tile(np.exp(0.3) * np.array([0.5, -1]), (4, 5, 1)))
    assert compiled.initial_point(1).shape == (3,)
    assert not np.array_equal(compiled.initial_point(1), compiled.initial_point(2))
