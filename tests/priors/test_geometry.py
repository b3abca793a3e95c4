"""The tensors against their defining integrals, and each prior's closed form against the metric."""

import itertools
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from dense import from_roots, gradient

from armaspec.errors import InputError
from armaspec.priors import Geometry, fisher_metric, log_density
from armaspec.process.polynomials import step_up, to_coefficients, to_pacf

OMEGA = 2 * np.pi * np.arange(2**14) / 2**14
ORDERS = [(1, 0), (2, 0), (5, 0), (0, 1), (0, 3), (1, 1), (2, 1), (1, 2), (3, 2), (4, 4)]


def spectrum(point, p, omega=OMEGA):
    """At (ar, ma, σ). It is analytic in them, so that complex steps differentiate it."""

    def gain(polynomial):
        return np.polyval(polynomial, np.exp(1j * omega)) * np.polyval(polynomial, np.exp(-1j * omega))

    return point[-1] ** 2 * gain([1, *point[p:-1]]) / gain([1, *-point[:p]])


def plain_metric(ar, ma):
    """By the trapezoid rule and five-point differences of log S."""
    point = np.array([*ar, *ma, 1.0])

    def slopes(step):
        return gradient(lambda moved: np.log(spectrum(moved, len(ar)).real), point, step)[:-1]

    scores = (4 * slopes(1e-5) - slopes(2e-5)) / 3
    return scores @ scores.T / (2 * len(OMEGA))


def random_process(p, q, seed):
    return to_coefficients(np.random.default_rng([p, q, seed]).uniform(-0.7, 0.7, p + q), p)


def roots_of(ar, ma):
    return np.roots([1, *-ar]), np.roots([1, *ma])


@pytest.mark.parametrize(("p", "q"), ORDERS)
def test_metric_is_its_defining_integral(p, q):
    ar, ma = random_process(p, q, 0)
    np.testing.assert_allclose(fisher_metric(ar, ma), plain_metric(ar, ma), rtol=1e-7, atol=1e-8)


def defined_log_density(name, ar, ma):
    """Each prior from its definition: the metric by quadrature, h from the roots or the cepstrum."""
    p, pacf = len(ar), to_pacf(ar, ma)
    jeffreys = np.linalg.slogdet(plain_metric(ar, ma)).logabsdet / 2
    if name == "jeffreys":
        return jeffreys
    if name == "tanaka":
        pairs = itertools.combinations(np.concatenate(roots_of(ar, ma)), 2)
        return jeffreys + sum(np.log(abs(1 - a * b)) for a, b in pairs)
    if name.startswith("superharmonic"):
        cepstrum = np.fft.ifft(np.log(spectrum(np.array([*ar, *ma, 1]), p).real)).real[: len(OMEGA) // 2]
        information = np.arange(len(cepstrum)) @ cepstrum**2 / 2
        return jeffreys - float(name.partition(":")[2] or 1) * information
    jacobian = gradient(lambda moved: np.concatenate(to_coefficients(moved, p)), pacf)
    return -np.linalg.slogdet(jacobian).logabsdet - (name == "reference") * np.log(1 - pacf**2).sum() / 2


@pytest.mark.parametrize(
    ("name", "p", "q"),
    [
        (name, p, q)
        for name in ["jeffreys", "superharmonic", "superharmonic:0.5", "tanaka", "reference", "uniform"]
        for p, q in ORDERS
        if name != "tanaka" or p * q == 0
    ],
)
def test_closed_form_is_the_definition(name, p, q):
    processes = [random_process(p, q, seed) for seed in range(3)]
    offsets = [log_density(name, *process) - defined_log_density(name, *process) for process in processes]
    assert np.ptp(offsets) < 1e-6


def test_every_tensor_is_its_defining_integral():
    point, p, omega = np.array([0.5, -0.3, 0.4, 0.2, 1.7]), 2, OMEGA[::64]
    turns = np.exp(2j * np.pi * np.arange(6) / 6)

    def derivative(*axes):
        """Cauchy's formula on small circles, one for each differentiation."""
        total = 0
        for steps in itertools.product(0.004 * turns, repeat=len(axes)):
            moved = point + np.array(steps) @ np.eye(5)[list(axes)]
            total += spectrum(moved, p, omega) / np.prod(steps)
        return (total / 6 ** len(axes) / spectrum(point, p, omega)).real

    relative = {}
    for order in (1, 2, 3):
        known = {axes: derivative(*axes) for axes in itertools.combinations_with_replacement(range(5), order)}
        every = [known[tuple(sorted(axes))] for axes in itertools.product(range(5), repeat=order)]
        relative[order] = np.reshape(every, (5,) * order + (-1,))
    first, second, third = relative.values()
    skew = np.einsum("iw,jw,kw->ijk", first, first, first) / len(omega)
    mixture = np.einsum("iw,jkw->ijk", first, second) / (2 * len(omega))
    geometry = Geometry(point[:2], point[2:4], sigma=point[4])
    pairs = [
        (geometry.metric, first @ first.T / (2 * len(omega))),
        (geometry.inverse_metric @ geometry.metric, np.eye(5)),
        (geometry.T, skew),
        (geometry.connection("m"), mixture),
        (geometry.connection("e"), mixture - skew),
        (geometry.M, np.einsum("iw,jklw->ijkl", first, third) / (2 * len(omega))),
        (geometry.N, np.einsum("ijw,klw->ijkl", second, second) / (2 * len(omega))),
        (geometry.L, np.einsum("iw,jw,klw->ijkl", first, first, second) / (2 * len(omega))),
        (geometry.skewness, np.einsum("ijk,jk->i", skew, geometry.inverse_metric) @ geometry.frame),
    ]
    for computed, defined in pairs:
        np.testing.assert_allclose(computed, defined, rtol=1e-6, atol=1e-6)


def test_levi_civita_connection_comes_from_the_metric():
    point = np.array([0.5, -0.3, 0.4, 1.7])
    slopes = gradient(lambda moved: fisher_metric(moved[:2], moved[2:3], moved[3]), point)
    christoffel = (np.einsum("jik->ijk", slopes) + np.einsum("kij->ijk", slopes) - slopes) / 2
    np.testing.assert_allclose(Geometry([0.5, -0.3], [0.4], 1.7).connection(), christoffel, atol=1e-8)


@pytest.mark.parametrize("modulus", [0.999, 0.999999])
def test_metric_beside_the_circle(modulus):
    ar, ma = modulus, 0.3 - modulus
    with mpmath.workdps(30):
        a, b = mpmath.mpf(ar), mpmath.mpf(ma)
        exact = np.array([[1 / (1 - a * a), 1 / (1 + a * b)], [1 / (1 + a * b), 1 / (1 - b * b)]], float)
    np.testing.assert_allclose(fisher_metric([ar], [ma]), exact, rtol=1e-9)


@pytest.mark.parametrize(
    ("ar", "ma"),
    [
        (from_roots(0.9999j, 0.999 * np.exp(0.1j)), -from_roots(-0.999, 0.5, 0.999 * np.exp(2j))),
        (from_roots(0.999, 0.999), []),
        (step_up(np.random.default_rng(1).uniform(-0.5, 0.5, 30)), []),
    ],
)
def test_volume_is_jeffreys_at_hard_processes(ar, ma):
    volume = -np.linalg.slogdet(Geometry(ar, ma).frame).logabsdet
    assert volume == pytest.approx(log_density("jeffreys", ar, ma), abs=1e-7)


def test_white_noise_has_only_sigma():
    assert fisher_metric().shape == (0, 0)
    np.testing.assert_allclose(fisher_metric(sigma=3.0), [[2 / 9]])


def test_a_shared_root_has_a_metric_but_no_inverse():
    geometry = Geometry([0.5], [-0.5])
    np.testing.assert_allclose(geometry.metric, np.full((2, 2), 4 / 3))
    with pytest.raises(InputError, match="share a root"):
        _ = geometry.inverse_metric


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fisher_metric([1.2]), "not stationary"),
        (lambda: fisher_metric([], [-1.0]), "not invertible"),
        (lambda: fisher_metric([1 - 1e-14]), "unit circle"),
        (lambda: fisher_metric([0.5], sigma=0), "sigma"),
        (lambda: Geometry([0.5]).connection("alpha"), "Unknown connection"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_built_in_priors_import_nothing_heavy():
    script = (
        "import sys, armaspec.priors as priors; priors.risk_gain('reference', [0.5], [0.2]);"
        "print([name for name in ('pytensor', 'scipy.stats', 'scipy.signal') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
