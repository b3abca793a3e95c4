"""The flexible family's second autoregression, for the lowest frequencies of a long series."""

import dense_models
import numpy as np
import pytest
from fits import quiet_fit
from scipy import linalg

import armaspec
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.target import Target
from armaspec.priors import Superharmonic
from armaspec.priors.draws import draw_parameters
from armaspec.process.families import Flexible, Local
from armaspec.process.kernels.product import product_marginal
from armaspec.sampling.modes import gradients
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


def recorded(freq):
    """Many humps, as an amplifier passes them that blocks the lowest frequencies."""
    return (2 + np.cos(90 * freq)) ** 2 * (1e-4 + 1 / (1 + (0.0015 / np.maximum(freq, 1e-9)) ** 4))


def series_of(density, n, seed):
    gain = np.sqrt(density(np.fft.rfftfreq(8 * n)) / 2)
    return np.fft.irfft(gain * np.fft.rfft(np.random.default_rng(seed).normal(size=8 * n)))[:n]


@pytest.fixture(scope="module")
def fit():
    return quiet_fit(series_of(recorded, 15_000, 1))


def test_the_default_follows_the_lowest_frequencies_and_the_detail_far_above_them(fit):
    assert fit.converged
    for freq in (np.geomspace(4e-4, 5e-3, 50), np.linspace(0.01, 0.49, 200)):
        spectrum = fit.spectrum(freq)
        assert np.mean(np.abs(np.log(spectrum.density / recorded(freq)))) < 0.35
        assert np.mean((spectrum.lower < recorded(freq)) & (recorded(freq) < spectrum.upper)) > 0.7


def test_a_fit_with_a_slow_factor_answers_every_question(fit, tmp_path):
    assert "flexible_slow_ar" in fit.idata["partial_autocorrelations"]
    y = fit.idata["observed_data"].y.to_numpy()
    assert fit.autocovariance(3)["mean"][0] == pytest.approx(y.var(), rel=0.05)
    assert fit.band_power(0, 0.5).mean() == pytest.approx(y.var(), rel=0.05)
    assert fit.residuals.std() == pytest.approx(1, abs=0.03)
    assert fit.peak((0.05, 0.09)).frequency.median() == pytest.approx(2 * np.pi / 90, abs=0.003)
    assert np.isfinite(fit.forecast(5)["mean"]).all()
    assert fit.select("flexible").settings["seasonal_order"] is None
    fit.save(tmp_path / "fit.nc")
    opened = armaspec.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(opened.spectrum().density, fit.spectrum().density)


def test_a_unit_root_goes_to_the_slow_factor():
    def drifting(freq):
        return (2 + np.cos(90 * freq)) ** 2 * (1 + (0.003 / (freq + 1e-6)) ** 2)

    fit = quiet_fit(series_of(drifting, 25_000, 1), "flexible")
    freq = np.geomspace(1e-4, 0.4, 100)
    spectrum = fit.spectrum(freq)
    assert fit.converged
    assert fit.idata["partial_autocorrelations"].flexible_slow_ar[..., 0].median() > 0.5
    assert np.mean((spectrum.lower < drifting(freq)) & (drifting(freq) < spectrum.upper)) > 0.8


def test_the_prior_draws_keep_the_factors_apart():
    model = Flexible(3, 0.0, 0.01, 1.0, 2, 0.9, 1.0)
    drawn = draw_parameters(model, Superharmonic(), 4000, np.random.default_rng(1))
    pacf = 2 * np.random.default_rng(2).beta(*[1 + model.own_prior[:3]] * 2, size=(8000, 3)) - 1
    polynomials = np.array([dense_models.polynomial_of(own)[::-1] for own in pacf]).T
    weights = np.exp(-(np.log(np.polyval(polynomials, 1) / np.polyval(polynomials, 0.9)) ** 2) / (2 * 0.2**2))
    np.testing.assert_allclose(drawn[:, :3].mean(axis=0), weights @ pacf / weights.sum(), atol=0.035)
    assert drawn[:, 0].mean() < -0.08
