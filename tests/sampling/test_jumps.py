"""Exact draws must stay exact draws, however poor the proposal."""

import numpy as np
import pytest
from plain_densities import TWO_MODES, Plain
from scipy import stats

from armaspec.sampling import jumps
from armaspec.sampling.mixture import TAIL_DOF, Mixture
from armaspec.threads import Workers

# Its weights, places and widths are all wrong for `TWO_MODES`.
POOR = Mixture(
    np.array([0.25, 0.75]), np.array([[0.8, -0.5], [11.8, 0.5]]), np.array([np.eye(2), np.diag([0.5, 0.8])])
)


def test_the_mixture_draws_from_the_density_that_it_reports():
    points = POOR.draw(20_000, np.random.default_rng(1))
    parts = [
        stats.multivariate_t(c, b @ b.T, TAIL_DOF) for c, b in zip(POOR.centres, POOR.bases, strict=True)
    ]
    expected = POOR.shares @ [part.pdf(points) for part in parts]
    np.testing.assert_allclose(POOR.log_density(points), np.log(expected))

    def cdf(x):
        return stats.t.cdf((x[:, None] - POOR.centres[:, 0]) / POOR.bases[:, 0, 0], TAIL_DOF) @ POOR.shares

    assert stats.kstest(points[:, 0], cdf).pvalue > 0.01


@pytest.mark.parametrize("count", [1, 3, 30])
def test_the_independence_jump_keeps_the_distribution(count):
    rng = np.random.default_rng(count)
    start = TWO_MODES.exact_draws(40_000, rng)
    points = jumps.jump(TWO_MODES, POOR, start, count, rng).points
    assert np.any(points != start, axis=1).mean() > 0.25
    assert stats.kstest(points[:, 0], TWO_MODES.cdf).pvalue > 0.003
    assert stats.kstest(points[:, 1], "norm").pvalue > 0.003


def test_passes_keep_the_distribution_of_a_few_draws_in_many_dimensions():
    """A mixture that was fitted to the draws that it moves would hug them here, and pull them inwards."""
    density = Plain(dimensions=10)
    wide = Mixture(np.ones(1), np.zeros((1, 10)), 3 * np.eye(10)[None])
    rng = np.random.default_rng(1)
    squares = []
    for _ in range(25):
        *_, last = jumps.passes(density, wide, density.exact_draws(40, rng), (2, 2), Workers(), rng)
        squares.append(np.vecdot(last.points, last.points))
    assert stats.kstest(np.concatenate(squares), stats.chi2(10).cdf).pvalue > 0.003


def test_no_draw_is_moved_by_a_mixture_that_has_seen_it(monkeypatch):
    taught_by = {}
    moves = []
    learn = jumps.learn
    stir = jumps.stir

    def watched_learn(density, mixture, examples, *rest):
        assert mixture is POOR
        proposal = learn(density, mixture, examples, *rest)
        taught_by[proposal.mixture] = set(map(tuple, examples))
        return proposal

    def watched_stir(density, mixture, points, *rest):
        moves.append(len(taught_by[mixture] & set(map(tuple, points))))
        return stir(density, mixture, points, *rest)

    monkeypatch.setattr(jumps, "learn", watched_learn)
    monkeypatch.setattr(jumps, "stir", watched_stir)
    rng = np.random.default_rng(1)
    list(jumps.passes(TWO_MODES, POOR, TWO_MODES.exact_draws(200, rng), (2, 2), Workers(), rng))
    assert moves == [0, 0, 0, 0]


def test_too_few_jumps_for_a_neglected_mode_are_reported():
    rng = np.random.default_rng(1)
    start = TWO_MODES.exact_draws(20_000, rng)
    neglectful = Mixture(np.array([0.998, 0.002]), np.array([[0.0, 0], [12, 0]]), POOR.bases)
    offered = jumps.jump(TWO_MODES, neglectful, start, 5, rng).offered
    assert jumps.out_of_reach(offered, 5) == pytest.approx(TWO_MODES.share, abs=0.07)
    assert jumps.out_of_reach(offered, 10_000) < 0.001
