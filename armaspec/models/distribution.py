"""The exact ARMA distribution, for PyMC models."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import Continuous
from pymc.distributions.shape_utils import get_support_shape_1d, rv_size_is_none
from pytensor.tensor.random.op import RandomVariable

from armaspec.compiled.ops import KernelOp, register_draw
from armaspec.errors import InputError
from armaspec.process.batch import Processes, processes_of
from armaspec.process.families import Arma
from armaspec.process.kernels.observed import arma_draw, arma_loglik
from armaspec.process.polynomials import to_pacf
from armaspec.types import Array

ARMA_LOGLIK = KernelOp(arma_loglik)


class ARMARV(RandomVariable):
    """The random variable behind `ARMA`."""

    name = "arma"
    signature = "(p),(q),(),(n)->(n)"
    dtype = "float64"
    _print_name = ("ARMA", "\\operatorname{ARMA}")

    @classmethod
    def rng_fn(cls, rng: Any, ar: Array, ma: Array, sigma: Array, mu: Array, size: Any = None) -> Array:
        batch = size or np.broadcast_shapes(ar.shape[:-1], ma.shape[:-1], np.shape(sigma), mu.shape[:-1])
        ar, ma, mu = (np.broadcast_to(value, (*batch, value.shape[-1])).copy() for value in (ar, ma, mu))
        sigma = np.broadcast_to(sigma, batch)
        for index in np.ndindex(*batch):
            mu[index] = arma_draw(rng, ar[index], ma[index], float(sigma[index]), mu[index])
        return mu


register_draw(ARMARV, arma_draw)


class ARMA(Continuous):
    """A stationary Gaussian ARMA series about a mean, with its exact likelihood.

    Time is the last axis; leading axes are independent series. NaN or a mask in ``observed`` marks a gap,
    which is integrated out.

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
    """

    rv_op = ARMARV()

    def __new__(cls, name: str, *args: Any, n: Any = None, **kwargs: Any) -> Any:
        observed = kwargs.get("observed")
        if observed is not None and not isinstance(observed, pt.TensorVariable):
            # PyMC would make parameters of an array's gaps, which it cannot do for a dependent series.
            values = np.ma.filled(np.ma.asarray(observed, dtype=float), np.nan)
            kwargs["observed"] = observed = pt.constant(values)
        n = get_support_shape_1d(n, shape=None, dims=kwargs.get("dims"), observed=observed)
        return super().__new__(cls, name, *args, n=n, **kwargs)

    @classmethod
    def dist(
        cls, ar: Any = (), ma: Any = (), sigma: Any = 1.0, mu: Any = 0.0, *, n: Any = None, **kwargs: Any
    ) -> Any:
        """The distribution without a name, as for any of PyMC's."""
        sigma = pt.as_tensor_variable(sigma).astype("float64")
        mu = pt.as_tensor_variable(mu).astype("float64")
        n = get_support_shape_1d(n, shape=kwargs.get("shape"))
        if n is None and mu.ndim == 0:
            raise InputError("The length of an ARMA variable is unknown: give n, shape, dims or observed.")
        mu = mu if n is None else mu + pt.zeros((n,))
        return super().dist([as_coefficients(ar), as_coefficients(ma), sigma, mu], **kwargs)

    def support_point(rv: Any, size: Any, ar: Any, ma: Any, sigma: Any, mu: Any) -> Any:
        if rv_size_is_none(size):
            return mu + pt.zeros_like(ar.sum(-1) + ma.sum(-1) + sigma)[..., None]
        return pt.full(pt.concatenate([size, [mu.shape[-1]]]), mu)

    def logp(value: Any, ar: Any, ma: Any, sigma: Any, mu: Any) -> Any:
        def loglik(ar: Any, ma: Any, series: Any) -> Any:
            return ARMA_LOGLIK.of(ar=ar, ma=ma, series=series).value

        # A NaN that took part in the arithmetic would spoil the gradient.
        gaps = pt.isnan(value)
        errors = pt.where(gaps, np.nan, (pt.where(gaps, 0.0, value) - mu) / sigma[..., None])
        total = pt.vectorize(loglik, signature="(p),(q),(n)->()")(ar, ma, errors)
        return check_parameters(total - log_scale(sigma) * (~gaps).sum(-1), sigma > 0, msg="sigma > 0")


def arma_processes(ar: Array, ma: Array) -> Processes:
    """For coefficients of shape (draw, lag)."""
    return processes_of(Arma(ar.shape[1], ma.shape[1]), to_pacf(ar, ma))


def log_scale(sigma: Any) -> Any:
    """What each observed point takes from a log-likelihood that was computed at σ = 1."""
    return pt.log(sigma) + np.log(2 * np.pi) / 2


def as_coefficients(given: Any) -> Any:
    """At least a vector. None and an empty list are no coefficients."""
    if given is None or (isinstance(given, list | tuple) and not given):
        given = np.zeros(0)
    return pt.atleast_1d(pt.as_tensor_variable(given).astype("float64"))
