"""The PyMC model that `armaspec.fit` samples: that of `natural.py`, with σ and the mean integrated out.

The sizes, the prior's powers and the series are all ``pm.Data``, so for each likelihood one compiled model
serves every order and every named prior. Only a user's own term ties it to one specification.
"""

from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from armaspec.compiled.graphs import CompiledModel
from armaspec.models.parameters import Parameters
from armaspec.priors import Prior, Uniform
from armaspec.process.families import Arma, Flexible, Specification
from armaspec.process.kernels.apart import log_apart
from armaspec.process.kernels.leading import divide_by_local, divide_by_local_pullback
from armaspec.process.kernels.parameters import constrain, constrain_pullback, log_prior
from armaspec.types import Array

SOURCES = [Path(__file__), Path(__file__).with_name("variables.py")]
# Each holds a few megabytes of machine code, and an average over orders samples about this many.
MAX_CUSTOM_MODELS = 64


def integrated_model(likelihood: Any, parameters: Parameters, data: dict[str, Array]) -> Any:
    """``likelihood`` is a kernel, and ``data`` holds its arguments and the prior's."""
    import pymc as pm
    import pytensor

    from armaspec.compiled.ops import KernelOp
    from armaspec.models.variables import add_pacf

    with pm.Model(model=None) as model:
        # As ``pm.Data`` does, but that refuses the NaN of a gap, and narrows integers for each call to widen.
        inputs = {name: pytensor.shared(array, name) for name, array in data.items()}
        for variable in inputs.values():
            model.register_data_var(variable)
        pacf = add_pacf("pacf", parameters, inputs)
        marginal = KernelOp(likelihood).of(pacf=pacf, **inputs)
        pm.Potential("likelihood", marginal.value)
        pm.Deterministic("factor", marginal.factor)
    return model


def compiled_model(likelihood: Any, parameters: Parameters) -> CompiledModel:
    """The compiled `integrated_model`, whose by-product is the likelihood's factor."""
    if parameters.prior.term is None or parameters.specification.own_prior is not None:
        return _for_any_named_prior(likelihood, parameters.specification.local_factors != ())
    from armaspec.priors.symbolic import term_key

    keys = tuple(term_key(parameters.prior.term, pair.p, pair.q) for pair in parameters.specification.pairs)
    return _for_one_term(likelihood, parameters.specification, parameters.prior, keys)


def _compiled(likelihood: Any, parameters: Parameters, sources: list[Path] | None) -> CompiledModel:
    build = partial(integrated_model, likelihood, parameters)
    kernels = [constrain, constrain_pullback, log_prior, likelihood]
    if parameters.specification.local_factors:
        kernels += [log_apart, divide_by_local, divide_by_local_pullback]
    return CompiledModel(f"model_of_{likelihood.__name__}", build, "factor", kernels, sources)


@cache
def _for_any_named_prior(likelihood: Any, has_local_factors: bool) -> CompiledModel:
    sources = [*SOURCES, Path(likelihood.py_func.__code__.co_filename)]
    example = Flexible(1, 0.0, 1.0, 1.0, slow_degree=1) if has_local_factors else Arma(1, 1)
    parameters = Parameters(example, Uniform(), observed=1, by_coefficients=has_local_factors)
    return _compiled(likelihood, parameters, sources)


@lru_cache(maxsize=MAX_CUSTOM_MODELS)
def _for_one_term(
    likelihood: Any, specification: Specification, prior: Prior, keys: tuple[str, ...]
) -> CompiledModel:
    """``keys`` tell the term's graphs apart, since one function may compute another prior tomorrow."""
    return _compiled(likelihood, Parameters(specification, prior, observed=1), None)
