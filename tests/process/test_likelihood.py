import json

import dense
import numpy as np
import pytest
from dense import from_roots
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tsa.arima.model import ARIMA

from armaspec import InputError, Process
from armaspec.models.parameters import layout_of
from armaspec.process.families import Arma
from armaspec.process.kernels.kalman import kalman_marginal
from armaspec.process.kernels.marginal import complete_marginal
from armaspec.process.lags import lag_products
from armaspec.process.polynomials import step_up, to_coefficients, to_pacf

HARD = {
    "white": ([], []),
    "ar near unit": ([0.999], []),
    "ma near unit": ([], [-0.999]),
    "double ar root": (from_roots(0.999, 0.999), [0.3]),
    "triple ma root": ([0.5], -from_roots(0.999, 0.999, 0.999)),
    "sharp peak and notch": (from_roots(0.999 * np.exp(1j)), -from_roots(0.999 * np.exp(2j))),
    "nearly cancelling": (from_roots(0.95, 0.5), -from_roots(0.95 + 1e-9)),
    "cancelling": ([0.999], [-0.999]),
    "ar15": (step_up(0.8 * np.cos(np.arange(15.0))), []),
}


def marginal(pacf, p, columns, lag_count):
    """With no lags, every point is filtered."""
    return complete_marginal(
        pacf,
        **layout_of(Arma(p, len(pacf) - p)),
        columns=columns,
        lags=lag_products(columns, lag_count, circular=True),
        dof=columns.shape[1] - len(columns) + 1.0,
        max_memory=0,
        with_gradient=True,
    )


@pytest.mark.parametrize("n", [1, 2, 7, 50])
@pytest.mark.parametrize("case", HARD)
def test_loglik_matches_dense_cholesky_in_fifty_digits(case, n):
    process = Process(*HARD[case])
    y = process.simulate(n, seed=n)
    expected = dense.precise_loglik(process.ar, process.ma, y)
    assert process.loglik(y) == pytest.approx(expected, abs=1e-6)
    assert process.loglik(np.append(y, np.nan)) == pytest.approx(expected, abs=1e-6)


def test_loglik_matches_statsmodels():
    process = Process([0.9, -0.5], [0.4], sigma=2.0)
    y = process.simulate(400, seed=1)
    model = ARIMA(y, order=(2, 0, 1), trend="n")
    model.ssm.tolerance = 0
    assert process.loglik(y) == pytest.approx(model.loglike([0.9, -0.5, 0.4, 4.0]), abs=1e-8)


@dense.needs_reference_data
def test_loglik_matches_r():
    for case in json.loads((dense.SHARED / "r_arima.json").read_text())["cases"]:
        y = dense.reference_series(case["dataset"])
        y = np.diff(np.log(y) if case["transform"] == "log" else y, case["order"][1]) - (case["mean"] or 0)
        exact = case["differenced_exact"] or case
        process = Process(case["ar"], case["ma"], np.sqrt(exact["sigma2"]))
        assert process.loglik(y) == pytest.approx(exact["loglik"], abs=1e-6), case["id"]


@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 3), st.sampled_from([8, 60, 500]), st.integers(0))
def test_marginal_and_gradient_without_gaps(p, q, k, n, seed):
    rng = np.random.default_rng(seed)
    pacf, columns = rng.uniform(-1, 1, p + q) * rng.choice([0.2, 0.9]), rng.normal(size=(k + 1, n))
    found = marginal(pacf, p, columns, n // 4)
    expected = dense.marginal(*to_coefficients(pacf, p), 0, columns[:-1], columns[-1])
    assert found.value == pytest.approx(expected, abs=1e-6)
    slopes = dense.gradient(lambda point: marginal(point, p, columns, n // 4).value, pacf)
    np.testing.assert_allclose(found.pacf_bar, slopes, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("roots", [(0.5,), (0.999,), (0.99, 0.99, 0.99), (0.9999, 0.999 * np.exp(0.1j))])
def test_lag_products_keep_their_digits_over_any_dynamic_range(roots):
    process, n = Process(from_roots(*roots), [0.4]), 300_007
    columns = np.vstack([np.ones(n), process.simulate(n, seed=2)])
    p = len(process.ar)
    expected = kalman_marginal(process.pacf[:p], process.ma.copy(), np.ones(1), columns, n - 1.0, False).value
    assert marginal(process.pacf, p, columns, 4096).value == pytest.approx(expected, abs=1e-9 * n)


def test_the_middle_of_a_long_series_is_never_read():
    process = Process([0.9, -0.5], [0.9])
    columns = process.simulate(100_000, seed=3)[None]
    arguments = {"columns": columns, "lags": lag_products(columns, 1000, circular=True), "dof": 100_000.0}
    expected = marginal(process.pacf, 2, columns, 0).value
    columns[0, 400:-400] = np.nan
    found = complete_marginal(
        process.pacf, **layout_of(Arma(2, 1)), **arguments, max_memory=0, with_gradient=True
    )
    assert found.value == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.floats(-0.9, 0.9), max_size=6), st.integers(0, 6))
def test_partial_autocorrelations_round_trip_and_give_the_autocovariance(pacf, p):
    p = min(p, len(pacf))
    ar, ma = to_coefficients(np.array(pacf), p)
    np.testing.assert_allclose(to_pacf(ar, ma), pacf, atol=1e-9)
    expected = dense.covariance(ar, ma, 9)[0]
    np.testing.assert_allclose(Process(ar, ma).autocovariance(8), expected, atol=1e-9 * expected[0])


def test_simulation_is_stationary_from_the_first_value():
    process = Process([0.9, -0.5, 0.3], [0.4], sigma=2.0)
    rng = np.random.default_rng(4)
    draws = np.array([process.simulate(5, rng) for _ in range(10_000)])
    expected = 4 * dense.covariance(process.ar, process.ma, 5)
    np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.05 * expected[0, 0])


def test_density_integrates_to_the_variance():
    process, freq = Process([0.9, -0.5], [0.4], 3.0), np.linspace(0, 32, 2001)
    variance = 9 * dense.covariance(process.ar, process.ma, 1)[0, 0]
    assert np.trapezoid(process.spectrum(freq, fs=64), freq) == pytest.approx(variance)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"ar": [1.0]}, "not stationary"),
        ({"ma": [0.2, 1.5]}, "not invertible"),
        ({"sigma": 0}, "sigma"),
        ({"ar": ["x"]}, "real numbers"),
        ({"ar": [np.nan]}, "finite"),
    ],
)
def test_a_bad_process_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Process(**arguments)
