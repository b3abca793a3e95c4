"""The PyMC model of a series, with every parameter named, for users to graph, extend and sample."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from armaspec.errors import InputError
from armaspec.models.candidates import SeasonalOrder, checked_order, specification_of
from armaspec.models.mean_variables import add_for_one_series, add_for_segments
from armaspec.models.parameters import Parameters
from armaspec.models.problem import problem_of
from armaspec.models.series_variable import Law, add_series
from armaspec.models.variables import add_pacf, polynomials_of
from armaspec.priors import Prior, as_prior
from armaspec.process.families import Arma, Specification
from armaspec.series import Observations
from armaspec.series.mean import MeanModel
from armaspec.series.regression import check_enough, observed_span
from armaspec.validation import parse_order, whole

# Ends the name of the ``pm.Data`` through which `models.sample` bridges the wall.
BRIDGE_SUFFIX = "_bridge_width"
# Without a length, the move of cancelling roots is scaled for one like this.
TYPICAL_LENGTH = 200


def build_model(
    y: Any,
    order: tuple[int, int, int],
    prior: str | Prior = "superharmonic",
    trend: str | None = None,
    exog: Any = None,
    fs: float | None = None,
    *,
    seasonal_order: tuple[int, int, int, int] | None = None,
    **options: Any,
) -> Any:
    """The ``pm.Model`` whose posterior `armaspec.fit` draws for the same arguments.

    It has ``ar``, ``ma``, ``sar``, ``sma``, ``sigma``, ``mean`` and ``beta``, as far as the order needs them,
    and the observed ``y``. ``options`` are ``period``, ``harmonics``, ``lines`` (as frequencies),
    ``transform``, ``segments`` and ``unit``.
    """
    pair, d = parse_order(order)
    if isinstance(pair, str):
        raise InputError("A PyMC model has one order (p, d, q). For an average, use fit.select(p, q).model.")
    seasonal = SeasonalOrder.checked(seasonal_order)
    specification = specification_of(checked_order(*pair), seasonal)
    problem = problem_of(y, d, seasonal, trend=trend, exog=exog, fs=fs, **options)
    return model_of(problem.observations, problem.mean_model, specification, as_prior(prior))


def model_of(
    observations: Observations, mean_model: MeanModel, specification: Specification, prior: Prior
) -> Any:
    """`build_model`, from the description that a fit holds."""
    count = len(observations.segments)
    span = observed_span(observations.values) if count == 1 else slice(None)
    values = observations.values[span]
    segments = [slice(0, len(values))] if count == 1 else observations.segments
    law = Law(specification, mean_model.differencing, values, segments)
    seen = int(np.isfinite(values).sum())
    differences = seen - count * law.differencing.degree
    regressors = count * len(mean_model.names(())) + len(observations.exog_names)
    check_enough(differences - regressors, specification.size, seen)
    # Segments may repeat each other's times.
    times = observations.axis.coordinate()[span] if count == 1 else np.arange(len(values))
    with pm.Model(coords={"time": times}, model=None) as model:
        coefficients = add_parameters(Parameters(specification, prior, differences))
        scale_and_mean = (add_for_one_series if count == 1 else add_for_segments)(observations, mean_model)
        add_series(law, coefficients, *scale_and_mean)
    return model


def add_parameters(parameters: Parameters, prefix: str = "") -> list[Any]:
    """Add ``pacf`` under its prior, and the named coefficients. Returns the coefficients of a `Law`."""
    specification = parameters.specification
    if specification.size == 0:
        return [pt.zeros(0), pt.zeros(0)]
    name = f"{prefix}pacf"
    inputs = {"bridge_width": pm.Data(name + BRIDGE_SUFFIX, np.float64(0))} if parameters.has_wall else {}
    pacf = add_pacf(name, parameters, inputs)
    if specification.own_prior is not None:
        return [pacf]
    ar = minus_ma = pt.zeros(0)
    for pair, own in specification.split(pacf):
        own_ar, own_ma = polynomials_of(Arma(pair.p, pair.q), own)
        if pair.p:
            ar = multiplied(ar, add_by_lag(f"{prefix}{pair.prefix}ar", own_ar), pair.stride)
        if pair.q:
            minus_ma = multiplied(minus_ma, -add_by_lag(f"{prefix}{pair.prefix}ma", own_ma), pair.stride)
    return [ar, -minus_ma]


def add_by_lag(name: str, coefficients: Any) -> Any:
    """Add a deterministic vector, with its entries labelled from lag 1 as in `armaspec.fit`."""
    model = pm.modelcontext(None)
    dimension = f"{model.name_for(name)}_lag"
    model.add_coord(dimension, np.arange(1, coefficients.type.shape[0] + 1))
    return pm.Deterministic(name, coefficients, dims=dimension)


def multiplied(first: Any, second: Any, stride: int) -> Any:
    """`polynomials.multiply` as a graph, so that ``y`` depends on the named coefficients themselves."""
    (order,) = first.type.shape
    (count,) = second.type.shape
    if order == 0 and stride == 1:
        return second
    lags = stride * np.arange(1, count + 1)[:, None] + np.arange(order + 1)
    terms = second[:, None] * pt.concatenate([[1.0], -first])
    length = order + stride * count
    product = pt.zeros(length)[:order].set(first)[lags.ravel() - 1].inc(terms.ravel())
    return pt.specify_shape(product, length)


def add_coefficients(
    p: int, q: int, prior: str | Prior = "superharmonic", *, n: int | None = None, prefix: str = ""
) -> tuple[Any, Any]:
    """Add stationary and invertible vectors ``ar`` and ``ma`` to the current model, and return them.

    Parameters
    ----------
    n
        The length of the series. A prior needs it if its posterior must be bounded, as Jeffreys' for q ≥ 2.
    prefix
        Starts the name of each variable, for models with several sets of coefficients.
    """
    specification = Arma(*checked_order(p, q))
    prior = as_prior(prior)
    parameters = Parameters(specification, prior, TYPICAL_LENGTH if n is None else whole(n, "n", 2))
    if n is None and (parameters.lower_bounds > -1).any():
        raise InputError(
            f"The {prior.name} posterior is improper for q ≥ 2 unless bounded. Give the series' length n."
        )
    add_parameters(parameters, prefix)
    model = pm.modelcontext(None)
    return model[f"{prefix}ar"] if p else pt.zeros(0), model[f"{prefix}ma"] if q else pt.zeros(0)
