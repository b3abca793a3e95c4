"""One log-likelihood term for each point of an `ARMA` series, which PyMC sees as a single observation."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from armaspec.models.distribution import ARMARV
from armaspec.process.batch import processes_of
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.families import Arma
from armaspec.process.polynomials import to_pacf
from armaspec.types import Array


def add_log_likelihood(trace: xr.DataTree, model: Any = None) -> xr.DataTree:
    """Add the ``log_likelihood`` group that ``arviz.loo`` needs, and return the trace.

    An `ARMA` series gets log p(y_t | all its other observed points), on (chain, draw, ..., time). Times at
    which nothing was observed are left out. Other observed variables get PyMC's own terms.
    """
    model = pm.modelcontext(model)
    series = [variable for variable in model.observed_RVs if isinstance(variable.owner.op, ARMARV)]
    terms = {variable.name: leave_one_out_terms(variable, trace, model) for variable in series}
    if others := [variable.name for variable in model.observed_RVs if variable not in series]:
        options = {"var_names": others, "model": model, "extend_inferencedata": False, "progressbar": False}
        terms |= pm.compute_log_likelihood(trace, **options).data_vars
    trace["log_likelihood"] = xr.DataTree(xr.Dataset(terms))
    return trace


def parameter_draws(variable: Any, trace: xr.DataTree, model: Any) -> list[Array]:
    """The variable's ar, ma, sigma and mu, each with one leading axis for the draws."""
    parameters = variable.owner.op.dist_params(variable.owner)
    function = pm.compile(model.free_RVs, parameters, on_unused_input="ignore")
    free = [trace["posterior"][own.name].values for own in model.free_RVs]
    chains, draws = free[0].shape[:2]
    rows = [
        [np.array(value) for value in function(*(own[at] for own in free))]
        for at in np.ndindex(chains, draws)
    ]
    return [np.array(values) for values in zip(*rows, strict=True)]


def leave_one_out_terms(variable: Any, trace: xr.DataTree, model: Any) -> xr.DataArray:
    """For one observed `ARMA` variable."""
    observed = trace["observed_data"][variable.name]
    ar, ma, sigma, mu = parameter_draws(variable, trace, model)
    batch = (len(sigma), *observed.shape[:-1])
    ar, ma, mu, sigma = (
        np.broadcast_to(own, (*batch, own.shape[-1])) for own in (ar, ma, mu, sigma[..., None])
    )
    errors = (observed.values - mu) / sigma
    terms = np.empty(errors.shape)
    for index in np.ndindex(observed.shape[:-1]):
        one = (slice(None), *index)
        processes = processes_of(Arma(ar.shape[-1], ma.shape[-1]), to_pacf(ar[one], ma[one]))
        law = processes.leave_one_out(np.ascontiguousarray(errors[one]), NO_DIFFERENCING)
        terms[one] = -(((errors[one] - law.mean) / law.sd) ** 2) / 2 - np.log(
            np.sqrt(2 * np.pi) * law.sd * sigma[one]
        )
    labels = {dim: trace["posterior"][dim] for dim in ("chain", "draw")}
    shape = (*map(len, labels.values()), *observed.shape)
    labelled = xr.DataArray(terms.reshape(shape), {**labels, **observed.coords}, (*labels, *observed.dims))
    return labelled.dropna(observed.dims[-1], how="all").fillna(0.0)
