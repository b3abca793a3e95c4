"""The likelihood, the chart and the prior of a main factor times local ones."""

import json
from dataclasses import replace

import dense_models
import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scipy import linalg, stats

from armaspec.models import newton
from armaspec.models.flexible.joint import joint_mode, measured_in_full
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.priors import Superharmonic
from armaspec.priors.draws import draw_parameters
from armaspec.process.batch import processes_of
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.families import Flexible, Local, Specification
from armaspec.process.kernels.product import product_marginal
from armaspec.process.warp import memory_of
from armaspec.sampling.chains import Request
from armaspec.sampling.driver import sample
from armaspec.sampling.modes import Mode, gradients
from armaspec.series.regression import Standardised

PRODUCTS = [
    Flexible(5, -0.2, 1.0, 1.0, 3, 0.7, 1.0),
    Flexible(9, 0.0, 1.0, 1.0, 12, 0.85, 1.0),
    Flexible(14, 0.5, 1.0, 1.0, 5, 0.9, 1.0),
    Flexible(0, 0.0, 1.0, 1.0, narrow=(Local(4, 0.9, 1.0, 0.3),)),
    Flexible(12, 0.6, 1.0, 1.0, 3, 0.85, 1.0, (Local(3, 0.9, 1.0, 2.9), Local(2, 0.8, 1.0, 1.0))),
]


def kernel_at(model, columns, pacf):
    bound = CompleteLikelihood(Standardised(columns, np.eye(len(columns)))).bound(model)
    arrays = {name: value if value.ndim else float(value) for name, value in bound.arrays.items()}
    return product_marginal(pacf, **arrays, with_gradient=True)


@pytest.mark.parametrize("model", PRODUCTS)
@pytest.mark.parametrize("regressors", [0, 1, 3])
def test_the_likelihood_and_its_gradient_match_dense_algebra(model, regressors):
    rng = np.random.default_rng([model.size, regressors])
    n = 700
    columns = np.vstack([np.ones(n), rng.normal(size=(3, n)).cumsum(axis=1) / 10])[:regressors]
    columns = np.vstack([columns, rng.normal(size=n)])
    pacf = dense_models.some_pacf(model, 1, rng)[0]

    root = linalg.cholesky(linalg.toeplitz(dense_models.autocovariance(model, pacf, n, 2**18)), lower=True)
    pivots = np.abs(np.diag(np.linalg.qr(linalg.solve_triangular(root, columns.T, lower=True)).R))
    expected = (
        -np.log(np.diag(root)).sum() - np.log(pivots[:-1]).sum() - (n - regressors) * np.log(pivots[-1])
    )
    found = kernel_at(model, columns, pacf)
    assert found.value == pytest.approx(expected, abs=1e-7)

    for direction in rng.normal(size=(3, model.size)):
        after, before = (kernel_at(model, columns, pacf + step * direction).value for step in (1e-6, -1e-6))
        assert found.pacf_bar @ direction == pytest.approx((after - before) / 2e-6, rel=1e-6)


@pytest.mark.parametrize("model", PRODUCTS)
def test_the_chart_has_the_jacobian_and_the_gradient_that_it_claims(model):
    rng = np.random.default_rng(model.size)
    columns = np.vstack([np.ones(700), rng.normal(size=700)])
    target = Target(CompleteLikelihood(Standardised(columns, np.eye(2))), model, Superharmonic())
    point = 0.03 * rng.normal(size=model.size)
    steps = 1e-6 * np.eye(model.size)
    pacf = target.parameters.pacf
    jacobian = (pacf(point + steps) - pacf(point - steps)) / 2e-6
    expected = kernel_at(model, columns, pacf(point)).value + model.own_prior @ np.log(1 - pacf(point) ** 2)
    main = dense_models.polynomial_of(pacf(point)[: model.degree])[::-1]
    slow_root_in_main = (model.slow_root - model.root) / (1 - model.slow_root * model.root)
    if model.slow_degree:
        expected -= np.log(np.polyval(main, 1) / np.polyval(main, slow_root_in_main)) ** 2 / (2 * 0.2**2)
    (logp,) = target.evaluate(point[None]).logp
    assert logp == pytest.approx(expected + np.linalg.slogdet(jacobian).logabsdet, abs=1e-6)
    slopes = (target.evaluate(point + steps).logp - target.evaluate(point - steps).logp) / 2e-6
    np.testing.assert_allclose(gradients(target, point), slopes, atol=1e-4)


def test_the_compiled_model_reads_matrices_in_either_memory_order():
    columns = np.vstack([np.ones(700), np.random.default_rng(1).normal(size=700)])
    target = Target(CompleteLikelihood(Standardised(columns, np.eye(2))), PRODUCTS[0], Superharmonic())
    by_columns = {name: np.array(value, order="F") for name, value in target.data(with_gradient=True).items()}
    points = np.full((1, target.size), 0.05)
    found, _ = target.model.bind(target.size, by_columns).values_and_gradients(points)
    assert found == pytest.approx(target.evaluate(points).logp, abs=1e-9)


def test_the_prior_draws_keep_the_factors_apart():
    model = Flexible(3, 0.0, 0.01, 1.0, 2, 0.9, 1.0)
    drawn = draw_parameters(model, Superharmonic(), 4000, np.random.default_rng(1))
    pacf = 2 * np.random.default_rng(2).beta(*[1 + model.own_prior[:3]] * 2, size=(8000, 3)) - 1
    polynomials = np.array([dense_models.polynomial_of(own)[::-1] for own in pacf]).T
    weights = np.exp(-(np.log(np.polyval(polynomials, 1) / np.polyval(polynomials, 0.9)) ** 2) / (2 * 0.2**2))
    np.testing.assert_allclose(drawn[:, :3].mean(axis=0), weights @ pacf / weights.sum(), atol=0.035)
    assert drawn[:, 0].mean() < -0.08


def test_a_narrow_factor_has_no_favourite_direction_under_its_prior():
    model = Flexible(1, 0.0, 1.0, 1.0, narrow=(Local(1, 0.9, 0.3, 1.0),))
    _, real, share = draw_parameters(model, Superharmonic(), 4000, np.random.default_rng(1)).T
    pacf = real + 1j * share * np.sqrt(1 - real**2)
    assert stats.kstest(np.angle(pacf), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 0.01
    assert stats.kstest(np.abs(pacf) ** 2, stats.beta(1, 1.3).cdf).pvalue > 0.01


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    warp=strategies.floats(-0.8, 0.8),
    local_warp=strategies.floats(0.5, 0.95),
    centre=strategies.floats(0.05, 3.1),
    degree=strategies.integers(0, 30),
)
def test_the_filter_is_forgotten_after_its_memory(warp, local_warp, centre, degree):
    model = Flexible(degree, warp, 1.0, 1.0, 3, 0.9, 1.0, (Local(4, local_warp, 1.0, centre),))
    pacf = np.random.default_rng(degree).uniform(-0.2, 0.2, model.size)
    response = np.fft.irfft(1 / dense_models.transfer(model, pacf, np.linspace(0, np.pi, 2**13 + 1)))
    assert np.abs(response[memory_of(model, 1e-8) :]).max() < 1e-8 * np.linalg.norm(response)


@pytest.mark.parametrize("model", PRODUCTS)
def test_a_record_gives_the_model_back(model):
    record = json.loads(json.dumps(model.to_record()))
    assert Specification.from_record(record) == model
    del record["narrow"]
    assert Specification.from_record(record) == replace(model, narrow=())


@pytest.mark.study
def test_calibration_by_simulation():
    n = 4000
    model = Flexible(40, 0.2, 2.0, 2.0, 6, 63 / 65, 3.0, (Local(4, 127 / 129, 3.0, 1.0),))
    omega = np.array([0.005, 0.03, 0.5, 0.99, 1.0, 1.02, 2.5])
    ranks = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        truth = processes_of(model, draw_parameters(model, Superharmonic(), 1, rng))
        y = truth.replicate(np.zeros((1, n)), NO_DIFFERENCING, rng)[0]
        likelihood = CompleteLikelihood(Standardised.of_residual(y, has_mean=True))
        target = Target(likelihood, model, Superharmonic(), is_averaged=True)
        main = newton.fit_autoregression(target.with_(specification=model.main), np.zeros(40)).mode
        local = [Mode.at(np.full(size, 0.05), 0.0, 0.2 * np.eye(size)) for size in target.bent_sizes]
        mode = measured_in_full(target, joint_mode(target, main, local))
        drawn = sample(target, [mode], Request(draws=300, chains=2), rng)
        gains = processes_of(model, target.parameters.pacf(drawn.chains.points)).gain(omega)
        ranks.append(np.mean(gains < truth.gain(omega), axis=1))
    ranks = np.array(ranks)
    uniformity = [stats.kstest(column, "uniform").pvalue for column in ranks.T]
    print("Uniformity", uniformity, "coverage", np.mean(np.abs(ranks - 0.5) < 0.45, axis=0))
    assert min(uniformity) > 0.01 / len(omega)
