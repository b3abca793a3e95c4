import numpy as np
import pytest
from arviz_stats.base import array_stats

from armaspec.sampling.convergence import mixing_of


@pytest.mark.parametrize("draws", [200, 201])
@pytest.mark.parametrize("spreads", [(1, 1, 1), (1, 1, 3)], ids=["alike", "one wider chain"])
def test_mixing_is_arvizs_rank_r_hat_and_bulk_ess_even_with_ties(draws, spreads):
    noise = np.random.default_rng(draws).standard_cauchy((3, draws + 1, 2))
    parameters = np.round((noise[:, 1:] + noise[:, :-1]) * np.array(spreads)[:, None, None], 1)
    found = mixing_of(parameters)
    assert found.r_hat == pytest.approx(array_stats.rhat(parameters, 0, 1).max(), rel=1e-12)
    assert found.ess == pytest.approx(array_stats.ess(parameters, 0, 1).min(), rel=1e-12)


def test_a_missing_value_is_not_ranked():
    parameters = np.random.default_rng(1).normal(size=(2, 100, 2))
    parameters[0, 3, 1] = np.nan
    assert np.isnan(mixing_of(parameters)).all()
