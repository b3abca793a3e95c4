"""The partial autocorrelations and their prior, as a variable of a PyMC model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from armaspec.compiled.ops import KernelOp
from armaspec.models.parameters import Parameters, layout_of
from armaspec.priors.base import lags_of
from armaspec.priors.draws import draw_parameters
from armaspec.priors.symbolic import scalar_term
from armaspec.process.families import Arma, Specification
from armaspec.process.kernels.apart import log_apart
from armaspec.process.kernels.leading import divide_by_local, divide_by_local_pullback
from armaspec.process.kernels.pairs import polynomials, polynomials_pullback
from armaspec.process.kernels.parameters import constrain, constrain_pullback, log_prior
from armaspec.types import Array

CONSTRAIN = KernelOp(constrain, reverse=constrain_pullback)
DIVIDE_BY_LOCAL = KernelOp(divide_by_local, reverse=divide_by_local_pullback)
LOG_APART = KernelOp(log_apart)
LOG_PRIOR = KernelOp(log_prior)
POLYNOMIALS = KernelOp(polynomials, reverse=polynomials_pullback)
# PyMC starts each partial autocorrelation between these: near white noise, but off the wall through it.
STARTS = (0.1, 0.3)


class ToFree(Transform):
    """From partial autocorrelations to the free vector that samplers move."""

    name = "free"
    ndim_supp = 1

    def __init__(self, parameters: Parameters, names: list[str]) -> None:
        self.parameters = parameters
        self.names = names

    def _settings(self, inputs: tuple[Any, ...]) -> dict[str, Any]:
        """The variable's own parameters come last among its inputs."""
        return self.parameters.arrays | dict(zip(self.names, inputs[-len(self.names) :], strict=True))

    def forward(self, pacf: Any, *inputs: Any) -> Any:
        lower = self._settings(inputs)["lower_bounds"]
        return pt.arctanh((2 * pacf - (1 + lower)) / (1 - lower))

    def _constrained(self, free: Any, inputs: tuple[Any, ...]) -> Any:
        settings = self._settings(inputs)
        if self.parameters.specification.local_factors and self.parameters.by_coefficients:
            free = DIVIDE_BY_LOCAL.of(free=free, **settings).divided
        return CONSTRAIN.of(free=free, **settings)

    def backward(self, free: Any, *inputs: Any) -> Any:
        return pt.specify_shape(self._constrained(free, inputs).pacf, free.type.shape)

    def log_jac_det(self, free: Any, *inputs: Any) -> Any:
        return self._constrained(free, inputs).log_jacobian


def add_pacf(name: str, parameters: Parameters, inputs: Mapping[str, Any]) -> Any:
    """Add the variable to the current model.

    ``inputs`` may hold PyTensor variables for the ``bridge_width`` and for any of `Parameters.arrays`.
    """
    constants = parameters.arrays | {"bridge_width": 0.0}
    # PyMC reads the variable's length off a parameter, so the bounds always are one.
    inputs = {"lower_bounds": parameters.lower_bounds, **inputs}
    names = [name for name in constants if name in inputs]
    specification = parameters.specification
    term = parameters.prior.term if specification.own_prior is None else None

    def logp(pacf: Any, *settings: Any) -> Any:
        arguments = constants | dict(zip(names, settings, strict=True))
        value = LOG_PRIOR.of(pacf=pacf, **arguments).value
        if specification.local_factors:
            value += LOG_APART.of(pacf=pacf, **arguments).value
        if term is not None:
            for pair, own in specification.split(pacf):
                value += scalar_term(term, *polynomials_of(Arma(pair.p, pair.q), own))
        return value

    def draw(*settings: Any, rng: Any, size: Any) -> Array:
        shape = tuple(size or ())
        drawn = draw_parameters(specification, parameters.prior, int(np.prod(shape)), rng)
        return drawn.reshape(*shape, specification.size)

    def core_shape(name: str) -> str:
        if name in ("lower_bounds", "upper_powers", "lower_powers"):
            return "(size)"
        return f"({','.join(f'{name}_{axis}' for axis in range(np.ndim(constants[name])))})"

    return pm.CustomDist(
        name,
        *(inputs[name] for name in names),
        logp=logp,
        random=draw,
        support_point=lambda *unused: (
            pt.as_tensor(np.linspace(*STARTS, specification.size)) / lags_in(specification)
        ),
        signature=f"{','.join(map(core_shape, names))}->(size)",
        class_name=prior_label(parameters),
        default_transform=ToFree(parameters, names),
    )


def prior_label(parameters: Parameters) -> str:
    """What a model's graph calls the distribution."""
    if parameters.specification.own_prior is not None:
        return f"{parameters.specification.family.capitalize()}Prior"
    return f"{type(parameters.prior).__name__}Prior"


def lags_in(specification: Specification) -> Array:
    """The lag of each partial autocorrelation within its polynomial."""
    return np.concatenate([lags_of(pair.p, pair.q) for pair in specification.pairs])


def polynomials_of(specification: Specification, pacf: Any) -> tuple[Any, Any]:
    """`Specification.polynomials` as a PyTensor graph."""
    found = POLYNOMIALS.of(pacf=pacf, **layout_of(specification))
    sizes = specification.polynomials(np.zeros(specification.size))
    return pt.specify_shape(found.ar, sizes.ar.shape), pt.specify_shape(found.ma, sizes.ma.shape)
