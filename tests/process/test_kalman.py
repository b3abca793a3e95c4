import dense
import dense_models
import numpy as np
import pytest
from dense_models import DIFFERENCINGS, polynomial_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from armaspec import Process
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.families import Arma
from armaspec.process.kernels.kalman import kalman_loglik, kalman_marginal


def dense_marginal(ar_pacf, ma_pacf, differencing, columns, dof):
    """The value, and the Gram matrix of the whitened columns."""
    n = columns.shape[1]
    seen = ~np.isnan(columns[-1])
    summing = np.linalg.inv(dense_models.difference_matrix(differencing, n + differencing.degree)[:, -n:])
    lags = dense_models.autocovariance(Arma(len(ar_pacf), len(ma_pacf)), np.r_[ar_pacf, ma_pacf], n)
    root = np.linalg.cholesky((summing @ linalg.toeplitz(lags) @ summing.T)[np.ix_(seen, seen)])
    white = linalg.solve_triangular(root, columns[:, seen].T, lower=True)
    pivots = np.log(np.abs(np.diag(np.linalg.qr(white, mode="r"))))
    return -np.log(np.diag(root)).sum() - pivots[:-1].sum() - dof * pivots[-1], np.exp(2 * pivots)


def assert_gradients(ar_pacf, ma, differences, columns, dof, **tolerances):
    def value(point):
        return kalman_marginal(
            point[: len(ar_pacf)], point[len(ar_pacf) :], differences, columns, dof, False
        ).value

    result = kalman_marginal(ar_pacf, ma, differences, columns, dof, True)
    expected = dense.gradient(value, np.r_[ar_pacf, ma])
    np.testing.assert_allclose(np.r_[result.ar_pacf_bar, result.ma_bar], expected, **tolerances)


@given(
    st.integers(0, 4),
    st.integers(0, 3),
    st.sampled_from(list(DIFFERENCINGS.values())),
    st.sampled_from([0.02, 0.4]),
    st.integers(0),
)
def test_marginal_and_gradient_with_gaps_and_differencing(p, q, differencing, missing, seed):
    rng = np.random.default_rng(seed)
    n = 90
    ar_pacf, ma_pacf = np.split(rng.uniform(-1, 1, p + q) * rng.choice([0.2, 0.8]), [p])
    ma = polynomial_of(ma_pacf)[1:]
    columns = np.vstack([differencing.removed(n), rng.normal(size=(2, n))])
    columns[-1, rng.random(n) < missing] = np.nan
    dof = float(np.isfinite(columns[-1]).sum() - len(columns) + 1)
    result = kalman_marginal(ar_pacf, ma, differencing.polynomial, columns, dof, False)
    expected, pivots = dense_marginal(ar_pacf, ma_pacf, differencing, columns, dof)
    assert result.value == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(np.diag(result.factor)[-2:], pivots[-2:], rtol=1e-6)
    assert_gradients(ar_pacf, ma, differencing.polynomial, columns, dof, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("missing", [0.0002, 0.2])
def test_a_series_of_many_blocks_matches_the_sum_of_its_independent_parts(missing):
    rng = np.random.default_rng(1)
    ar_pacf = np.array([0.5, -0.3])
    ma = np.array([0.4, 0.0, 0.1])
    parts = rng.normal(size=(20, 1500))
    parts[rng.random(parts.shape) < missing] = np.nan
    parts[:, -150:] = np.nan
    whole = kalman_loglik(ar_pacf, ma, parts.ravel())
    value, ar_pacf_bar, ma_bar, series_bar = zip(
        *(kalman_loglik(ar_pacf, ma, part) for part in parts), strict=True
    )
    assert whole.value == pytest.approx(sum(value), abs=1e-7)
    np.testing.assert_allclose(whole.ar_pacf_bar, sum(ar_pacf_bar), rtol=1e-9)
    np.testing.assert_allclose(whole.ma_bar, sum(ma_bar), rtol=1e-9)
    np.testing.assert_allclose(whole.series_bar, np.concatenate(series_bar), atol=1e-7)
    columns = np.vstack([np.ones(parts.size), parts.ravel()])
    assert_gradients(ar_pacf, ma, NO_DIFFERENCING.polynomial, columns, 2e4, rtol=1e-6)


def test_the_factor_gives_the_generalised_least_squares_estimate():
    process = Process([0.9, -0.5], [0.4])
    columns = np.vstack([np.ones(60), np.arange(60.0), process.simulate(60, 2)])
    columns[-1, [3, 30]] = np.nan
    seen = ~np.isnan(columns[-1])
    factor = kalman_marginal(process.pacf[:2], process.ma.copy(), np.ones(1), columns, 56.0, False).factor
    gram = columns[:, seen] @ dense.precision(process.ar, process.ma, 0, seen) @ columns[:, seen].T
    np.testing.assert_allclose(-factor[-1, :-1], np.linalg.solve(gram[:-1, :-1], gram[:-1, -1]))


def test_the_derivative_for_the_series_is_minus_its_precision_times_it():
    process = Process([0.9, -0.5], [0.4])
    series = process.simulate(80, 3)
    series[[0, 40, 41, 79]] = np.nan
    seen = ~np.isnan(series)
    result = kalman_loglik(process.pacf[:2], process.ma.copy(), series)
    assert result.value - 38 * np.log(2 * np.pi) == pytest.approx(
        dense.loglik(process.ar, process.ma, series)
    )
    expected = -dense.precision(process.ar, process.ma, 0, seen) @ series[seen]
    np.testing.assert_allclose(result.series_bar[seen], expected, atol=1e-7)
    assert not result.series_bar[~seen].any()


@pytest.mark.parametrize("ar_pacf", [[1 - 1e-12], [1 - 1e-7, -1 + 1e-7], [0.5, -1 + 1e-10, 0.2]])
def test_value_and_gradient_next_to_a_unit_root(ar_pacf):
    ar_pacf = np.array(ar_pacf)
    series = np.cumsum(np.random.default_rng(4).normal(size=20))
    result = kalman_loglik(ar_pacf, np.array([-0.4]), series)
    expected = dense_models.precise_loglik(ar_pacf, [0.4], series)
    assert result.value - 10 * np.log(2 * np.pi) == pytest.approx(expected, abs=1e-8)
    for step in np.diag(1e-3 * (1 - np.abs(ar_pacf))):
        above = ar_pacf + step
        below = ar_pacf - step
        rise = dense_models.precise_loglik(above, [0.4], series) - dense_models.precise_loglik(
            below, [0.4], series
        )
        assert result.ar_pacf_bar @ (above - below) == pytest.approx(rise, rel=1e-4)


def test_a_numerical_failure_gives_minus_infinity():
    assert kalman_loglik(np.array([1.0]), np.zeros(0), np.ones(5)).value == -np.inf
    assert (
        kalman_marginal(np.array([0.5]), np.zeros(0), np.ones(1), np.zeros((2, 5)), 4.0, True).value
        == -np.inf
    )
