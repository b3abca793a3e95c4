"""The canonical gap against closed forms, and the two losses."""

import matplotlib.pyplot as plt
import numpy as np
import pytensor.tensor as pt
import pytest
from scipy.special import digamma

from armaspec.errors import InputError
from armaspec.experiments import Conjugate, LogPartition, canonical, canonical_gap, estimator_risks
from armaspec.experiments.families import Binomial, Gamma
from armaspec.process import Process
from armaspec.tasks import Runner

SERIAL = Runner(cores=1, progressbar=False)
N = np.array([5, 10, 100, 1000])


@pytest.mark.parametrize(
    ("prior", "count", "exposure"),
    [("jeffreys", 0.5, 0), ("flat", 0, 0), ("flat_mean", 1, 0), (Conjugate(3.0, 2.0), 6, 2)],
)
def test_poisson_closed_form(prior, count, exposure):
    found = canonical_gap("poisson", mean=2.0, n=N, prior=prior)
    assert found.gap.dims == ("n",)
    np.testing.assert_allclose(found.gap, digamma(2 * N + count) - np.log(2 * (N + exposure)), atol=1e-11)
    np.testing.assert_allclose(found.predicted * N, (count - 0.5) / 2 - exposure, atol=1e-8)


@pytest.mark.parametrize(("prior", "extra"), [("jeffreys", 0.5), ("flat", 0)])
def test_binomial_closed_form(prior, extra):
    exact = digamma(1.5 * N + extra) - digamma(3.5 * N + extra) - np.log(1.5 / 3.5)
    np.testing.assert_allclose(canonical_gap(Binomial(5), 1.5, N, prior).gap, exact, atol=1e-11)


@pytest.mark.parametrize(("prior", "extra"), [("jeffreys", 0), ("flat", 1), ("flat_mean", -1)])
def test_gamma_and_normal_closed_forms(prior, extra):
    np.testing.assert_allclose(canonical_gap(Gamma(2.0), 3.0, N, prior).gap, -extra / (3 * N), atol=1e-10)
    normal, eta = canonical_gap("normal", [10.0, 102.0], N[1:], prior), np.array([5.0, -0.25])
    np.testing.assert_allclose(normal.gap, np.outer(3 * extra / N[1:], eta), atol=1e-9)
    np.testing.assert_allclose(normal.predicted, normal.gap, atol=1e-6)


def whittle_log_partition(eta):
    """AR(1), in the reciprocal spectrum's values at 0 and π, where the family's cone is a quadrant."""
    return -pt.log(pt.sqrt(-eta[0]) + pt.sqrt(-eta[1]))


@pytest.mark.parametrize("prior", ["jeffreys", "flat"])
def test_whittle_is_the_family_of_its_log_partition(prior):
    ends = canonical_gap(LogPartition(whittle_log_partition, [(-np.inf, 0)] * 2), [0.7, 0.3], [150], prior)
    whittle = canonical_gap("whittle", [1.0, 0.4], [150], prior)
    for name in ("gap", "predicted"):
        np.testing.assert_allclose(whittle[name].values @ [[1, 1], [1, -1]], ends[name], atol=1e-8)


def test_whittle_ar2_falls_at_both_rates():
    jeffreys, flat = (
        canonical_gap("whittle", [1, 0.4, -0.1], [500, 1000], name) for name in ("jeffreys", "flat")
    )
    np.testing.assert_allclose(jeffreys.gap[0] / jeffreys.gap[1], 4, rtol=0.03)
    np.testing.assert_allclose(flat.gap, flat.predicted, rtol=1e-6)


def test_a_log_partition_and_a_prior_of_ones_own():
    found = canonical_gap(lambda eta: pt.exp(eta[0]), 200.0, N, prior=lambda eta: 2 * eta[:, 0])
    np.testing.assert_allclose(found.gap, digamma(200 * N + 2) - np.log(200 * N), atol=1e-11)
    # The same family, bounded where its posterior has no mass.
    for bounds in [(0, 9), (0, np.inf), (-np.inf, 9)]:
        bounded = canonical_gap(LogPartition(lambda eta: pt.exp(eta[0]), [bounds]), 200.0, N, "flat")
        np.testing.assert_allclose(bounded.gap, digamma(200 * N) - np.log(200 * N), atol=1e-11)


def test_each_spectrum_wins_under_its_own_loss():
    risks = estimator_risks(Process(ar=[0.6]), 30, replications=1000, runner=SERIAL).isel(n=0)
    forward, backward = (risks.difference / risks.difference_se).values
    assert forward < -4
    assert backward > 4


def test_both_spectra_are_efficient():
    risks = estimator_risks(Process(ar=[0.6]), 2000, replications=400, runner=SERIAL)
    assert np.all(np.abs(risks.risk - (1 + 1) / (2 * 2000)) < 3.5 * risks.risk_se)


def test_quick_experiment():
    table = canonical.EXPERIMENT.run(False, 1, SERIAL)
    gaps = table[table["study"] == "gap"].groupby(["case", "quantity"]).last()
    exact = gaps["slope"].isna()
    assert set(gaps.index[exact]) == {("gamma, known shape", "jeffreys"), ("normal", "jeffreys")}
    np.testing.assert_allclose(gaps["slope"][~exact], gaps["rate"][~exact], atol=0.15)
    others = gaps[gaps["rate"] == -1]
    np.testing.assert_allclose(others["value"], others["predicted"], rtol=0.1)
    figure = canonical.EXPERIMENT.draw(table)
    assert all(ax.has_data() for ax in figure.axes)
    plt.close(figure)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("cauchy", 1.0, [10]), "Unknown family"),
        (("poisson", 0.0, [10]), "positive"),
        (("binomial", 1.0, [10]), "between 0 and 1"),
        (("normal", 1.0, [10]), "y and of y²"),
        (("normal", [1e6, 1e12 + 1], [10]), "rounding"),
        (("whittle", [1.0, 1.5], [10]), "positive definite"),
        (("poisson", 2.0, [0]), "whole numbers"),
        (("poisson", 2.0, [10], "superharmonic"), "Unknown prior"),
        (("poisson", 2.0, [10], Conjugate([1.0, 2.0])), "length"),
        (("poisson", 2.0, [10], lambda eta: 0.0), "each row"),
        (("gamma", 2.0, [1], "flat_mean"), "improper"),
        ((lambda eta: pt.exp(eta[0]), -1.0, [10]), "No MLE"),
        ((lambda eta: pt.exp(eta[0]), 0.0, [10]), "No MLE"),
        ((lambda eta: -(eta[0] ** 2), 1.0, [10]), "convex"),
        ((LogPartition(pt.exp, [(1, 0)]), 1.0, [10]), "bounds"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        canonical_gap(*arguments)
