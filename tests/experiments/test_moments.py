"""The trace formulas against differences of a dense Gaussian likelihood, and the bias of the MLE."""

from functools import cache

import dense
import matplotlib.pyplot as plt
import numpy as np
import pytest

from armaspec.errors import InputError
from armaspec.experiments import moments
from armaspec.experiments.differences import central_derivative
from armaspec.experiments.moments import likelihood_moments, mle_bias
from armaspec.process import Process
from armaspec.tasks import Runner

SERIAL = Runner(cores=1, progressbar=False)


def test_traces_are_the_moments_of_the_dense_likelihood():
    truth, n = np.array([0.6, 0.3, 1.5]), 7

    @cache
    def covariance(*move):
        ar, ma, sigma = truth + move
        return sigma**2 * dense.covariance([ar], [ma], n)

    def precisions(moves):
        return np.linalg.inv([covariance(*move) for move in moves])

    def expected_loglik(moves):
        inverses = precisions(moves)
        return (np.linalg.slogdet(inverses).logabsdet - np.einsum("mij,ji", inverses, true)) / (2 * n)

    true = covariance(0, 0, 0)
    first, second = (central_derivative(precisions, 3, order, 1e-4) @ true for order in (1, 2))
    exact = likelihood_moments(Process(*truth[:2, None], truth[2]), n).sel(source="exact")
    np.testing.assert_allclose(exact.m_ij, central_derivative(expected_loglik, 3, 2, 1e-4), atol=1e-5)
    np.testing.assert_allclose(exact.m_ijk, central_derivative(expected_loglik, 3, 3, 2e-4), atol=2e-4)
    # The covariance of two quadratic forms in a normal vector.
    np.testing.assert_allclose(exact.m_ij_k, np.einsum("ijab,kba", second, first) / (2 * n), atol=1e-5)


def test_ar1_bias():
    found = mle_bias(Process(ar=[0.6], sigma=2.0), [400], replications=1500, runner=SERIAL).isel(n=0)
    # The bias of σ² is −σ²/n, and the square root adds −σ/4n.
    np.testing.assert_allclose(400 * found.predicted, [-2 * 0.6, -0.75 * 2.0])
    assert np.all(np.abs(found.bias - found.predicted) < 3.5 * found.bias_se)
    assert np.all(found.bias_se < 0.06 * np.abs(found.predicted))


def test_a_seed_fixes_the_study():
    first, again, other = (mle_bias(Process(ma=[0.4]), 100, 5, seed, SERIAL) for seed in (1, 1, 2))
    assert first.identical(again)
    assert not first.bias.equals(other.bias)


def test_quick_experiment():
    table = moments.EXPERIMENT.run(False, 1, SERIAL)
    np.testing.assert_allclose(table["slope"][table["study"] == "distance to limit"], -1, atol=1e-3)
    biases = table[(table["study"] == "n × bias") & (table["n"] == 400)]
    assert len(biases) == 8
    assert np.all(np.abs(biases["value"] - biases["predicted"]) < 3.5 * biases["se"])
    figure = moments.EXPERIMENT.draw(table)
    assert all(ax.has_data() for ax in figure.axes)
    plt.close(figure)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: likelihood_moments(Process([0.5]), 10**5), "too large"),
        (lambda: likelihood_moments([0.5], 10), "Process"),
        (lambda: mle_bias(Process([0.5]), 3), "at least 20"),
        (lambda: mle_bias(Process([0.5]), 100, replications=1), "replications"),
        (lambda: mle_bias(Process([0.5], [-0.5]), 100), "share a root"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
