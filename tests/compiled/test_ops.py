"""Each Op's value, shape and gradient, and what `compiled/` assumes of PyTensor's internals."""

from pathlib import Path
from typing import NamedTuple

import dense
import dense_models
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.gradient import NullTypeGradError
from scipy import linalg, stats

from armaspec import priors
from armaspec.compiled.graphs import CompiledModel
from armaspec.models.distribution import ARMA_LOGLIK
from armaspec.models.parameters import Parameters, layout_of
from armaspec.models.series_variable import WARPED_LOGLIK
from armaspec.models.variables import CONSTRAIN, LOG_PRIOR, POLYNOMIALS
from armaspec.process.families import Arma, Flexible, Local, SeasonalArma
from armaspec.process.local import layout_arrays
from armaspec.process.warp import memory_of

SERIES = np.random.default_rng(1).normal(size=90)
GAPS = np.isin(np.arange(12), [0, 4, 5])
PACF = np.array([0.5, -0.3, 0.2, 0.6, -0.4])
SEASONAL = SeasonalArma(2, 1, 1, 1, 4)
WARPED = Flexible(3, 0.3, 1.0, 1.0)
WITH_SLOW_FACTOR = Flexible(3, -0.1, 1.0, 1.0, 2, 0.5, 1.0)


class Case(NamedTuple):
    """``graph`` and ``expected`` map one vector to a list of outputs."""

    graph: object
    expected: object
    point: np.ndarray


def coefficients(pacf):
    return -dense_models.polynomial_of(pacf)[1:]


def log_jacobian(function, point):
    """By complex steps, which are exact enough to be differenced again."""
    return np.linalg.slogdet([function(point + 1e-30j * e).imag / 1e-30 for e in np.eye(len(point))])[1]


def constrain_case(by_coefficients):
    lower = np.full(3, -1.0) if by_coefficients else np.array([-1, -0.9, -1])

    def squeezed(free):
        return lower + (1 - lower) * (1 + np.tanh(free)) / 2

    def expected(free):
        if not by_coefficients:
            return [squeezed(free), log_jacobian(squeezed, free)]
        gamma = dense.covariance(free, [], 4)[0]
        pacf = np.array([linalg.solve_toeplitz(gamma[:k], gamma[1 : k + 1])[-1] for k in (1, 2, 3)])
        return [pacf, -log_jacobian(coefficients, pacf)]

    def graph(free):
        found = CONSTRAIN.of(free=free, lower_bounds=lower, coefficient_count=np.array(3 * by_coefficients))
        return [found.pacf, found.log_jacobian]

    return Case(graph, expected, PACF[:3])


def prior_graph(pacf):
    arrays = Parameters(Arma(3, 2), priors.Superharmonic(), 50).arrays
    return [LOG_PRIOR.of(pacf=pacf, **arrays, bridge_width=0.0).value]


def prior_from_roots(pacf):
    lam, mu = (np.roots(dense_models.polynomial_of(own)) for own in (pacf[:3], pacf[3:]))
    density = np.prod(np.abs(lam[:, None] - mu) / np.abs(1 - lam[:, None] * mu) ** 2)
    return [np.log(density) + log_jacobian(coefficients, pacf[:3]) + log_jacobian(coefficients, pacf[3:])]


def polynomials_graph(pacf):
    found = POLYNOMIALS.of(pacf=pacf, **layout_of(SEASONAL))
    return [found.ar, found.ma]


def convolved(pacf):
    ar = np.convolve(dense_models.polynomial_of(pacf[:2]), [1, 0, 0, 0, -pacf[3]])
    return [-ar[1:], np.convolve([1, -pacf[2]], [1, 0, 0, 0, -pacf[4]])[1:]]


def arma_graph(point):
    return [ARMA_LOGLIK.of(ar=point[:2], ma=point[2:3], series=pt.where(GAPS, np.nan, point[3:])).value]


def arma_dense(point):
    return [dense.loglik(point[:2], point[2:3], np.where(GAPS, np.nan, point[3:])) + 4.5 * np.log(2 * np.pi)]


def warped_case(model, pacf=PACF):
    def graph(point):
        sizes = {"order": model.degree, "memory": memory_of(model) + 1}
        warps = {"warp": model.root} | layout_arrays(model)
        return [
            WARPED_LOGLIK.of(pacf=point[: model.size], series=point[model.size :], **sizes, **warps).value
        ]

    def expected(point):
        covariance = linalg.toeplitz(
            dense_models.autocovariance(model, point[: model.size], len(SERIES), 1024)
        )
        return [
            stats.multivariate_normal.logpdf(point[model.size :], cov=covariance) + 45 * np.log(2 * np.pi)
        ]

    return Case(graph, expected, np.r_[pacf[: model.size], SERIES])


CASES = {
    "constrain": constrain_case(False),
    "constrain coefficients": constrain_case(True),
    "log prior": Case(prior_graph, prior_from_roots, PACF),
    "polynomials": Case(polynomials_graph, convolved, PACF),
    "arma": Case(arma_graph, arma_dense, np.r_[PACF[:3], SERIES[:12]]),
    "warped": warped_case(WARPED),
    "slow factor": warped_case(WITH_SLOW_FACTOR),
    "narrow factor": warped_case(WITH_SLOW_FACTOR.times(Local(2, 0.4, 1.0, 1.3)), np.tile(PACF, 2) / 2),
}


def weighted_sum(outputs, expected):
    """A scalar that depends on every entry differently."""
    pairs = zip(outputs, expected, strict=True)
    return sum(
        (own * np.cos(np.arange(np.size(like)) + 1.0).reshape(np.shape(like))).sum() for own, like in pairs
    )


@pytest.mark.parametrize("mode", ["FAST_COMPILE", "NUMBA"])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_value_shape_and_gradient(case, mode):
    point = pt.dvector()
    outputs = case.graph(point)
    expected = case.expected(case.point)
    slopes = pt.grad(weighted_sum(outputs, expected), point)
    *values, gradient = pytensor.function([point], [*outputs, slopes], mode=mode)(case.point)
    for value, output, right in zip(values, outputs, expected, strict=True):
        assert value.shape == np.shape(right)
        assert output.ndim == np.ndim(right)
        np.testing.assert_allclose(value, right, atol=1e-9)
    numeric = dense.gradient(lambda at: weighted_sum(case.expected(at), expected), case.point)
    np.testing.assert_allclose(gradient, numeric, atol=1e-6)


@pytest.mark.parametrize("mode", ["FAST_COMPILE", "NUMBA"])
def test_strided_read_only_and_single_precision_inputs_are_converted(mode):
    point = pt.fvector()
    value = ARMA_LOGLIK.of(ar=point[::-2], ma=np.zeros(0), series=pt.constant(SERIES[:5])).value
    found = value.eval({point: np.float32([0.25, 9, 0.5])}, mode=mode)
    assert found == pytest.approx(dense.loglik([0.5, 0.25], [], SERIES[:5]) + 2.5 * np.log(2 * np.pi))


def test_a_wrong_shape_and_a_second_derivative_are_refused():
    with pytest.raises(TypeError, match="ar of arma_loglik must have 1 dimensions"):
        ARMA_LOGLIK.of(ar=0.5, ma=np.zeros(0), series=SERIES)
    point = pt.dvector()
    slopes = pt.grad(arma_graph(point)[0], point)
    with pytest.raises(NullTypeGradError):
        pt.grad(slopes[0], point)


def test_pytensor_keys_its_cache_by_the_kernels_source(monkeypatch):
    from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

    from armaspec.compiled import ops

    node = arma_graph(pt.dvector())[0].owner
    before = numba_funcify_and_cache_key(node.op, node=node)[1]
    assert before == numba_funcify_and_cache_key(node.op, node=node)[1]
    monkeypatch.setattr(ops, "digest_of", lambda function: "edited")
    assert numba_funcify_and_cache_key(node.op, node=node)[1] not in (before, None)


def normal_model(data):
    with pm.Model() as model:
        centre = pm.Data("centre", data["centre"])
        x = pm.CustomDist("x", centre, logp=lambda x, at: -((x - at) ** 2).sum() / 2, signature="(n)->(n)")
        pm.Deterministic("twice", 2 * x[None])
    return model


def test_a_compiled_model_serves_data_of_any_size_and_is_loaded_without_pymc(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMASPEC_CACHE", str(tmp_path))
    builders = [normal_model, lambda data: pytest.fail("It was built again.")]
    for size, build in zip([2, 5], builders, strict=True):
        model = CompiledModel("normal", build, "twice", kernels=[], sources=[Path(__file__)])
        assert model.is_ready == (build is not normal_model)
        points = SERIES[: 3 * size].reshape(3, size)
        by_products = np.zeros((3, 1, size))
        density = model.bind(size, {"centre": np.ones(size)}, by_products)
        values, gradients = density.values_and_gradients(points)
        np.testing.assert_allclose(values, -((points - 1) ** 2).sum(axis=1) / 2)
        np.testing.assert_allclose(gradients, 1 - points)
        np.testing.assert_allclose(by_products[:, 0], 2 * points)
