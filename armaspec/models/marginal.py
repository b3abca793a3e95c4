"""The PyMC model that `armaspec.fit` samples, with the mean and σ integrated out.

The order, the prior's exponents and the series are all data, and x has no fixed length, so one compiled
model serves every order and every built-in prior. Only a user's own term ties it to one order.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from armaspec.models.ops import CompleteMarginal, KalmanMarginal, LogPrior
from armaspec.priors import symbolic
from armaspec.priors.base import SymbolicTerm
from armaspec.process.kernels.density import LOWER
from armaspec.types import Array

type OwnTerm = tuple[SymbolicTerm, int, int] | None


def coefficients_of(x: Any, form: Any, p: int, q: int) -> tuple[Any, Any]:
    lower = form[LOWER]
    return symbolic.to_coefficients(lower + (1 - lower) * pt.sigmoid(2 * x), p, q)


def log_prior_of(x: Any, settings: Any, form: Any, own: OwnTerm) -> Any:
    value = LogPrior()(x, settings, form)[0]
    if own is None:
        return value
    term, p, q = own
    return value + symbolic.scalar_term(term, *coefficients_of(x, form, p, q))


def marginal_model(
    settings: Array, form: Array, columns: Array, lags: Array, gaps: bool, own: OwnTerm
) -> Any:
    with pm.Model(model=None) as model:
        arrays = {"settings": settings, "form": form, "columns": columns, "lags": lags}
        data = [pm.Data(name, array) for name, array in arrays.items()]
        x = pm.Flat("x", shape=data[1].shape[1])
        pm.Potential("prior", log_prior_of(x, data[0], data[1], own))
        likelihood, _, factor = (KalmanMarginal() if gaps else CompleteMarginal())(x, *data)
        pm.Potential("likelihood", likelihood)
        pm.Deterministic("factor", factor)
    return model


def compile_logp(gaps: bool, own: OwnTerm) -> Any:
    """The model as a Numba function: (x, settings, form, columns, lags) to (logp, gradient, factor)."""
    model = marginal_model(np.zeros(0), np.zeros((3, 0)), np.zeros((0, 0)), np.zeros((0, 0)), gaps, own)
    (x,) = model.value_vars
    # The flat base density of x adds nothing.
    logp = pt.add(*model.logp(vars=model.potentials, sum=False))
    outputs = [logp, pt.grad(logp, x), *model.replace_rvs_by_values([model["factor"]])]
    inputs = {data: data.type() for data in model.data_vars}
    return pytensor.function([x, *inputs.values()], outputs, givens=inputs, mode="NUMBA").vm.jit_fn
