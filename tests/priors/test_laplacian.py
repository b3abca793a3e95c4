"""The Laplace-Beltrami operator and the risk gain, against closed forms in the roots."""

import numpy as np
import pytensor.tensor as pt
import pytest
from dense import from_roots, gradient

from armaspec.errors import InputError
from armaspec.priors import (
    Custom,
    Superharmonic,
    find_violation,
    fisher_metric,
    laplace_beltrami,
    laplacian_ratio,
    log_density,
    risk_gain,
)
from armaspec.process.polynomials import step_up, to_coefficients, to_pacf

MIXED = [(1, 1), (2, 1), (1, 2), (3, 2), (4, 4)]
PROCESSES = [
    *(
        to_coefficients(np.random.default_rng([p, q]).uniform(-0.9, 0.9, p + q), p)
        for p, q in [(1, 0), (2, 0), (6, 0), (0, 3), *MIXED]
    ),
    (from_roots(0.9999j, 0.999 * np.exp(0.1j)), -from_roots(-0.999, 0.5, 0.999 * np.exp(2j))),
    (from_roots(0.5, 0.8j, -0.3), -from_roots(0.501, -0.7 + 0.3j, 0.1)),
    (step_up(np.random.default_rng(1).uniform(-0.4, 0.4, 30)), np.zeros(0)),
]


def power_sums(first, second):
    """Σ_k (Σ first^k)(Σ second^k)."""
    products = np.outer(first, second)
    return (products / (1 - products)).sum().real


def tanaka_on_all_roots(ar, ma):
    """log Π_{i<j} (1 − z_i z_j) over the three roots of ARMA(1,2)."""
    return pt.log(1 - ma[1]) + pt.log(1 + ma[0] * ar[0] + ma[1] * ar[0] ** 2)


def tanaka_on_each_side(ar, ma):
    return pt.log(1 - ma[1])


@pytest.mark.parametrize(("ar", "ma"), PROCESSES)
def test_superharmonic_ratio_and_its_bound(ar, ma):
    p, q = len(ar), len(ma)
    cross = power_sums(np.roots([1, *-ar]), np.roots([1, *ma]))
    ratio = laplacian_ratio("superharmonic", ar, ma)
    assert ratio == pytest.approx(-(p + q) * (p + q + 1) / 2 - 4 * cross, rel=1e-8)
    assert ratio < -((p - q) ** 2 + p + q) / 2 + 1e-6


@pytest.mark.parametrize("power", [0.25, 1.0, 2.0, 3.0])
@pytest.mark.parametrize(("ar", "ma"), PROCESSES)
def test_gain_of_a_power(ar, ma, power):
    first, second, d = np.roots([1, *-ar]), np.roots([1, *ma]), len(ar) + len(ma)
    own, cross = power_sums(first, first) + power_sums(second, second), 2 * power_sums(first, second)
    expected = power * (own + cross + d * (d + 1) / 2) - power**2 * (own - cross) / 2
    gain = risk_gain(Superharmonic(power), ar, ma)
    assert gain == pytest.approx(expected, rel=1e-7)
    assert gain > 0 or power > 2


@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_tanaka_is_an_eigenfunction(order):
    coefficients = step_up(np.random.default_rng(order).uniform(-0.9, 0.9, order))
    expected = pytest.approx(-order * (order - 1) / 2, abs=1e-8)
    assert laplacian_ratio("tanaka", ar=coefficients) == expected
    assert laplacian_ratio("tanaka", ma=-coefficients) == expected


@pytest.mark.parametrize(
    ("prior", "ar", "ma", "limit"),
    [
        ("tanaka", [0.5, -0.3], [], 1.929),
        ("superharmonic", [0.5, -0.3], [], 3.245),
        ("superharmonic", [], [-0.5, 0.3], 3.245),
        ("superharmonic", [], [0.5, 0.3], 3.245),
        ("superharmonic", [0.6], [0.3], 2.873),
        ("jeffreys", [0.6], [0.3], 0.0),
        ("superharmonic", [], [], 0.0),
    ],
)
def test_reference_limits(prior, ar, ma, limit):
    assert risk_gain(prior, ar, ma) == pytest.approx(limit, abs=5e-4)


@pytest.mark.parametrize("name", ["superharmonic", "reference", "uniform"])
def test_laplacian_is_the_same_in_other_coordinates(name):
    """div grad log h by differences in atanh of the partial autocorrelations."""
    ar, ma = np.array([0.5, -0.3]), np.array([0.4])

    def coefficients(x):
        return to_coefficients(np.tanh(x), 2)

    def metric(x):
        jacobian = gradient(lambda moved: np.concatenate(coefficients(moved)), x, 1e-5)
        return jacobian @ fisher_metric(*coefficients(x)) @ jacobian.T

    def log_h(x):
        return log_density(name, *coefficients(x)) - log_density("jeffreys", *coefficients(x))

    def flux(x):
        return np.sqrt(np.linalg.det(metric(x))) * np.linalg.solve(metric(x), gradient(log_h, x, 1e-5))

    x = np.arctanh(to_pacf(ar, ma))
    divergence = np.trace(gradient(flux, x, 2e-4)) / np.sqrt(np.linalg.det(metric(x)))
    assert laplace_beltrami(name, ar, ma) == pytest.approx(divergence, rel=1e-5)


def test_own_priors_agree_with_the_built_in_ones():
    def log_h(ar, ma):
        return (pt.log1p(-(ar[0] ** 2)) + pt.log1p(-(ma[0] ** 2))) / 2 - pt.log1p(ar[0] * ma[0])

    def density(ar, ma):
        return pt.log(pt.abs(ar[0] + ma[0])) - 2 * pt.log1p(ar[0] * ma[0])

    expected = pytest.approx(risk_gain("superharmonic", [0.999], [0.3]), rel=1e-9)
    for prior in (log_h, Custom(log_h=log_h), Custom(log_density=density)):
        assert risk_gain(prior, [0.999], [0.3]) == expected
    flat = Custom(log_density=lambda ar, ma: 0.0)
    assert risk_gain(flat, [0.5, -0.3]) == pytest.approx(risk_gain("superharmonic", [0.5, -0.3]))


def test_laplacian_of_a_function_of_arc_length():
    # arcsin(ar) is arc length on the AR(1) manifold.
    assert laplace_beltrami(lambda ar, ma: pt.arcsin(ar[0]) ** 3, [0.6]) == pytest.approx(6 * np.arcsin(0.6))


@pytest.mark.parametrize("log_h", [tanaka_on_all_roots, tanaka_on_each_side])
def test_tanaka_formula_fails_on_a_mixed_order(log_h):
    found = find_violation(log_h, 1, 2, points=200)
    assert found.ratio > 1
    assert laplacian_ratio(log_h, found.ar, found.ma) == pytest.approx(found.ratio)


@pytest.mark.parametrize(
    ("prior", "p", "q"),
    [
        ("superharmonic", 2, 2),
        ("superharmonic:0.5", 1, 2),
        ("tanaka", 12, 0),
        ("jeffreys", 1, 1),
        # Harmonic, so only rounding could pass for a violation.
        (lambda ar, ma: pt.log(2 + pt.arcsin(ar[0])), 1, 0),
    ],
)
def test_search_finds_nothing_against_a_superharmonic_h(prior, p, q):
    assert find_violation(prior, p, q, points=300) is None


def test_search_finds_a_violation_confined_to_the_boundary():
    # For AR(1), Δh/h = −α + α(α − 1) ar²/(1 − ar²): at α = 1.02 it is positive only beyond |ar| = 0.990.
    assert abs(find_violation("superharmonic:1.02", 1, 0).ar[0]) > 0.99


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: risk_gain("superharmonic", [0.5], [-0.5]), "share a root"),
        (lambda: risk_gain("tanaka", [0.5], [0.2]), "mixed"),
        (lambda: risk_gain("flat", [0.5]), "Unknown prior"),
        (lambda: risk_gain("jeffreys", [1.0]), "not stationary"),
        (lambda: laplacian_ratio("superharmonic", [1 - 1e-10]), "Rounding"),
        (lambda: risk_gain(lambda ar, ma: pt.log(ar[0]), [-0.5]), "not positive"),
        (lambda: risk_gain(lambda ar, ma: ar, [0.5, 0.1]), "scalar"),
        (lambda: risk_gain(lambda ar, ma: ar[3], [0.5]), "failed"),
        (lambda: find_violation(lambda ar, ma: pt.log(ar[0]), 1, 0), "not positive"),
        (lambda: find_violation("jeffreys", 0, 0), "no coefficient"),
        (lambda: find_violation("jeffreys", -1, 2), "whole number"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
