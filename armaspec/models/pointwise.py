"""One log-likelihood term for each point of a series, which PyMC sees as a single observation."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from armaspec.compiled.caching import compiling
from armaspec.models.distribution import ARMARV, arma_processes
from armaspec.models.series_variable import Law, SeriesRV
from armaspec.process.batch import Processes
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.types import Array, Matrix, Vector

SAMPLE_DIMS = ("chain", "draw")


def add_log_likelihood(trace: xr.DataTree, model: Any = None) -> xr.DataTree:
    """Add the ``log_likelihood`` group that ``arviz.loo`` needs, and return the trace.

    A series gets log p(y_t | all its other observed points), on (chain, draw, ..., time). Gaps are left out,
    so a batch of series with different gaps is laid end to end. Other observed variables get PyMC's terms.
    """
    model = pm.modelcontext(model)
    series = [variable for variable in model.observed_RVs if isinstance(variable.owner.op, ARMARV | SeriesRV)]
    terms = {variable.name: leave_one_out_terms(variable, trace, model) for variable in series}
    if others := [variable.name for variable in model.observed_RVs if variable not in series]:
        options = {"var_names": others, "model": model, "extend_inferencedata": False, "progressbar": False}
        terms |= pm.compute_log_likelihood(trace, **options).data_vars
    # Each series leaves out its own gaps, so two of them cannot share a dimension unless those agree.
    trace["log_likelihood"] = xr.DataTree(xr.Dataset(with_own_dimensions(terms)))
    return trace


def with_own_dimensions(terms: dict[str, xr.DataArray]) -> dict[str, xr.DataArray]:
    """A dimension whose labels differ from an earlier variable's is renamed after its variable."""
    labels: dict[Any, Any] = {}
    renamed = {}
    for name, own in terms.items():
        clashes = [
            dim for dim, index in own.indexes.items() if not labels.setdefault(dim, index).equals(index)
        ]
        renamed[name] = own.rename({dim: f"{name}_{dim}" for dim in clashes})
    return renamed


def parameter_draws(variable: Any, trace: xr.DataTree, model: Any) -> list[Array]:
    """Each of the variable's parameters, with one leading axis for the draws."""
    parameters = variable.owner.op.dist_params(variable.owner)
    # Another observed variable may be among their causes, and must not be drawn afresh.
    given = {own: model.rvs_to_values[own] for own in model.observed_RVs}
    free = [np.asarray(trace["posterior"][own.name]) for own in model.free_RVs]
    with compiling():
        function = pm.compile(model.free_RVs, parameters, givens=given, on_unused_input="ignore")
        function(*(own[0, 0] for own in free))  # Numba compiles at the first call.
    rows = [
        [np.array(value) for value in function(*(own[at] for own in free))]
        for at in np.ndindex(*(trace["posterior"].sizes[dim] for dim in SAMPLE_DIMS))
    ]
    return [np.array(values) for values in zip(*rows, strict=True)]


def leave_one_out_terms(variable: Any, trace: xr.DataTree, model: Any) -> xr.DataArray:
    """For one observed series, or one batch of independent series."""
    observed = trace["observed_data"].to_dataset()[variable.name]
    parameters = parameter_draws(variable, trace, model)
    op = variable.owner.op
    if isinstance(op, SeriesRV):
        terms = series_terms(op.law, observed.values, *parameters)
    else:
        terms = arma_terms(observed.values, *parameters)
    labels = {dim: trace["posterior"][dim] for dim in SAMPLE_DIMS}
    shape = (*map(len, labels.values()), *observed.shape)
    labelled = xr.DataArray(terms.reshape(shape), {**labels, **observed.coords}, (*labels, *observed.dims))
    labelled = labelled.dropna(observed.dims[-1], how="all")
    if observed.ndim == 1 or not labelled.isnull().any():
        return labelled
    points = f"{variable.name}_point"
    flat = labelled.stack({points: observed.dims}, create_index=False).dropna(points, how="all")
    flat = flat.rename({dim: f"{variable.name}_{dim}" for dim in observed.dims if dim in flat.coords})
    return flat.assign_coords({points: np.arange(flat.sizes[points])})


def series_terms(
    law: Law, observed: Vector, sigma: Vector, mu: Matrix, _: Matrix, *coefficients: Matrix
) -> Matrix:
    """Of shape (draw, time). The gaps are integrated out, so their fillers play no part."""
    processes = law.processes(*coefficients)
    errors = observed - mu
    return np.hstack(
        [log_densities(processes, law.differencing, errors[:, own], sigma[:, None]) for own in law.segments]
    )


def arma_terms(observed: Array, ar: Array, ma: Array, sigma: Array, mu: Array) -> Array:
    """Of shape (draw, *observed.shape)."""
    batch = (len(sigma), *observed.shape[:-1])

    def for_each_series(parameter: Array) -> Array:
        missing_axes = tuple(range(1, 1 + len(batch) + 1 - parameter.ndim))
        return np.broadcast_to(np.expand_dims(parameter, missing_axes), (*batch, parameter.shape[-1]))

    ar, ma, mu, sigma = map(for_each_series, (ar, ma, mu, sigma[..., None]))
    terms = np.full((*batch, observed.shape[-1]), np.nan)
    for index in np.ndindex(observed.shape[:-1]):
        if np.isnan(observed[index]).all():
            continue
        one = (slice(None), *index)
        processes = arma_processes(ar[one], ma[one])
        terms[one] = log_densities(processes, NO_DIFFERENCING, observed[index] - mu[one], sigma[one])
    return terms


def log_densities(processes: Processes, differencing: Differencing, errors: Matrix, sigma: Matrix) -> Matrix:
    """Of each of the (draw, time) errors given the others. NaN at the gaps."""
    scaled = errors / sigma
    law = processes.leave_one_out(scaled, differencing)
    return -(((scaled - law.mean) / law.sd) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * law.sd * sigma)
