"""The exact ARMA distribution, for users' own PyMC models."""

from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import Continuous
from pymc.distributions.shape_utils import get_support_shape_1d, rv_size_is_none
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor.random.op import RandomVariable

from armaspec.errors import InputError
from armaspec.models.ops import SeriesLoglik
from armaspec.process.kernels.cache import KERNEL_DIGEST
from armaspec.process.kernels.observed import series_draw
from armaspec.types import Array


class ARMARV(RandomVariable):
    name = "arma"
    signature = "(p),(q),(),(n)->(n)"
    dtype = "float64"
    _print_name = ("ARMA", "\\operatorname{ARMA}")

    @classmethod
    def rng_fn(cls, rng: Any, ar: Array, ma: Array, sigma: Array, mu: Array, size: Any = None) -> Array:
        batch = size or np.broadcast_shapes(ar.shape[:-1], ma.shape[:-1], np.shape(sigma), mu.shape[:-1])
        ar, ma, mu = (np.broadcast_to(value, (*batch, value.shape[-1])) for value in (ar, ma, mu))
        sigma, draws = np.broadcast_to(sigma, batch), mu.astype(float)
        for at in np.ndindex(*batch):
            noise = rng.standard_normal(ma.shape[-1] + mu.shape[-1])
            draws[at] += sigma[at] * series_draw(ar[at].copy(), -ma[at], noise)
        return draws


@numba_core_rv_funcify.register(ARMARV)
def compile_draw(op: ARMARV, node: Any) -> tuple[Any, int]:
    @numba.njit
    def draw(rng: Any, ar: Array, ma: Array, sigma: float, mu: Array) -> Array:
        return mu + sigma * series_draw(ar.copy(), -ma, rng.standard_normal(len(ma) + len(mu)))

    return draw, int(KERNEL_DIGEST, 16)


class ARMA(Continuous):
    """A stationary Gaussian ARMA series about a mean, with its exact likelihood.

    Parameters
    ----------
    ar, ma
        Vectors of coefficients, with the signs of `Process`. Outside the stationary and invertible region
        the log density is −inf.
    sigma
        The innovations' standard deviation.
    mu
        The mean: a scalar, or one value for each time.
    n
        The length, unless ``observed``, ``shape``, ``dims`` or ``mu`` gives it.

    Time is the last axis; leading axes are independent series.
    """

    rv_op = ARMARV()

    def __new__(cls, name: str, *args: Any, n: Any = None, **kwargs: Any) -> Any:
        observed = kwargs.get("observed")
        if np.ma.is_masked(observed) or (
            hasattr(observed, "__len__") and np.isnan(np.asarray(observed, float)).any()
        ):
            raise InputError(
                "The observed series has gaps. Make them parameters of the model, or use armaspec.fit."
            )
        n = get_support_shape_1d(n, shape=None, dims=kwargs.get("dims"), observed=observed)
        return super().__new__(cls, name, *args, n=n, **kwargs)

    @classmethod
    def dist(
        cls, ar: Any = (), ma: Any = (), sigma: Any = 1.0, mu: Any = 0.0, *, n: Any = None, **kwargs: Any
    ) -> Any:
        ar, ma, sigma, mu = (pt.as_tensor_variable(value).astype("float64") for value in (
            np.zeros(0) if is_empty(ar) else ar, np.zeros(0) if is_empty(ma) else ma, sigma, mu
        ))  # fmt: skip
        n = get_support_shape_1d(n, shape=kwargs.get("shape"))
        if n is None and mu.ndim == 0:
            raise InputError("The length of an ARMA variable is unknown: give n, shape, dims or observed.")
        mu = mu if n is None else mu + pt.zeros((n,))
        return super().dist([pt.atleast_1d(ar), pt.atleast_1d(ma), sigma, mu], **kwargs)

    def support_point(rv: Any, size: Any, ar: Any, ma: Any, sigma: Any, mu: Any) -> Any:
        if rv_size_is_none(size):
            return mu + pt.zeros_like(ar.sum(-1) + ma.sum(-1) + sigma)[..., None]
        return pt.full(pt.concatenate([size, [mu.shape[-1]]]), mu)

    def logp(value: Any, ar: Any, ma: Any, sigma: Any, mu: Any) -> Any:
        errors = (value - mu) / sigma[..., None]
        loglik = pt.vectorize(lambda *args: SeriesLoglik()(*args)[0], signature="(p),(q),(n)->()")
        total = loglik(ar, ma, errors) - errors.shape[-1] * (pt.log(sigma) + np.log(2 * np.pi) / 2)
        return check_parameters(total, sigma > 0, msg="sigma > 0")


def is_empty(coefficients: Any) -> bool:
    return coefficients is None or (isinstance(coefficients, list | tuple) and not coefficients)
