"""With the likelihood taken out, draws from the prior must stay draws from the prior."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from armaspec.models.pair_move import PairMove
from armaspec.models.parameters import Parameters
from armaspec.priors import Uniform
from armaspec.process.families import Arma
from armaspec.sampling.density import Evaluation, LogDensity


@dataclass(frozen=True)
class BetaDensity(LogDensity):
    """Each tanh x is a symmetric beta variable with these shapes, stretched to (−1, 1)."""

    shapes: np.ndarray
    compiled = None

    def evaluate(self, points):
        return Evaluation(np.log1p(-(np.tanh(points) ** 2)) @ self.shapes, np.empty((len(points), 0)))

    def exact_draws(self, count, rng):
        return np.arctanh(2 * rng.beta(self.shapes, self.shapes, (count, len(self.shapes))) - 1)

    def least_p_value(self, points):
        shares = stats.beta.cdf((1 + np.tanh(points)) / 2, self.shapes, self.shapes)
        return min(stats.kstest(column, "uniform").pvalue for column in shares.T)


@pytest.mark.parametrize(("p", "q", "shape"), [(2, 2, 1.0), (3, 2, 2.5), (4, 4, 1.0)])
def test_the_move_keeps_the_distribution(p, q, shape):
    rng = np.random.default_rng(1)
    density = BetaDensity(np.full(p + q, shape))
    start = density.exact_draws(4000, rng)
    move = PairMove(density, Parameters(Arma(p, q), Uniform(), 20), slice(None))
    points = move(start, density.exact_draws(4000, rng), 40, rng)
    assert np.any(points != start, axis=1).mean() > 0.8
    assert density.least_p_value(points) > 0.002


def test_poor_examples_do_no_harm_and_other_variables_stay():
    rng = np.random.default_rng(2)
    density = BetaDensity(np.array([5.0, 1, 1, 1, 1, 5]))
    start = density.exact_draws(4000, rng)
    move = PairMove(density, Parameters(Arma(2, 2), Uniform(), 20), slice(1, 5))
    points = move(start, 0.5 + density.exact_draws(500, rng) / 4, 40, rng)
    np.testing.assert_array_equal(points[:, [0, 5]], start[:, [0, 5]])
    assert np.any(points != start, axis=1).mean() > 0.4
    assert density.least_p_value(points) > 0.002
