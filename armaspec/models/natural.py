"""The PyMC model of a series, with every parameter named, for users to graph, extend and sample."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from armaspec.compiled.ops import KernelOp
from armaspec.errors import InputError
from armaspec.models.candidates import SeasonalOrder, checked_order, specification_of
from armaspec.models.distribution import ARMA, log_scale
from armaspec.models.parameters import Parameters
from armaspec.models.problem import problem_of
from armaspec.models.variables import add_pacf, polynomials_of
from armaspec.priors import Prior, as_prior
from armaspec.process.batch import processes_of
from armaspec.process.differencing import NO_DIFFERENCING
from armaspec.process.families import Arma, Specification
from armaspec.process.kernels.observed import warped_loglik
from armaspec.process.warp import memory
from armaspec.series import Observations
from armaspec.series.mean import MeanModel
from armaspec.series.regression import Standardised, bridge_gaps, check_enough, observed_span, standardise
from armaspec.types import Array
from armaspec.validation import parse_order, whole

WARPED_LOGLIK = KernelOp(warped_loglik)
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
    and the observed ``y``, which is the differenced series. ``options`` are ``period``, ``harmonics``,
    ``lines`` (as frequencies), ``transform`` and ``unit``.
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
    data = standardise(observations, mean_model)
    differencing = mean_model.differencing
    check_enough(data.dof, specification.size, data.observed + differencing.degree)
    span = observed_span(observations.values)
    values = observations.values[span]
    with pm.Model(model=None) as model:
        model.add_coord("time", observations.axis.coordinate()[span][differencing.degree :])
        pacf = add_parameters(Parameters(specification, prior, data.observed))
        sigma, beta = add_scale_and_mean(data, mean_model, observations.exog_names)
        # A regressor may be missing where the series is.
        exog = np.nan_to_num(observations.exog[span])
        regressors = list(mean_model.regressors(exog, len(observations.values), span.start, differenced=True))
        mu = beta @ np.array(regressors) if regressors else pt.zeros(data.length)
        if len(data.gaps) and (differencing.degree or specification.own_prior is not None):
            # Differences of a series with gaps are not a series with gaps, so the gaps become parameters.
            offsets = pm.Flat("gap_offsets", shape=len(data.gaps)) / data.transform[-1, -1]
            mu -= differencing.apply(pt.zeros(len(values))[data.gaps].set(offsets))
            values = bridge_gaps(values, data.gaps)
        add_series(specification, pacf, sigma, mu, differencing.apply(values))
    return model


def add_parameters(parameters: Parameters, prefix: str = "") -> Any:
    """Add the partial autocorrelations under their prior, and the named coefficients. Returns the first."""
    specification = parameters.specification
    if specification.size == 0:
        return pt.zeros(0)
    name = f"{prefix}pacf"
    width = pm.Data(name + BRIDGE_SUFFIX, np.float64(0)) if parameters.has_wall else 0.0
    pacf = add_pacf(name, parameters, parameters.arrays | {"bridge_width": width})
    model = pm.modelcontext(None)
    named = specification.coefficients(np.zeros(specification.size))
    for pair, own in specification.split(pacf):
        for side, coefficients in zip(("ar", "ma"), polynomials_of(Arma(pair.p, pair.q), own), strict=True):
            if count := len(named.get(pair.prefix + side, ())):
                label = f"{prefix}{pair.prefix}{side}"
                model.add_coord(f"{label}_lag", np.arange(1, count + 1))
                pm.Deterministic(label, coefficients, dims=f"{label}_lag")
    return pacf


def add_scale_and_mean(
    data: Standardised, mean_model: MeanModel, exog_names: tuple[str, ...]
) -> tuple[Any, Any]:
    """Add ``sigma``, ``mean`` and ``beta`` under dβ dσ/σ. The free variables are of size 1 in any units."""
    names = mean_model.names(exog_names)
    slopes = pm.Flat("scaled_slopes", shape=len(names)) if names else np.zeros(0)
    sigma, coefficients = data.original_scale(pt.exp(pm.Flat("log_scaled_sigma")), slopes)
    if mean_model.has_mean:
        pm.Deterministic("mean", coefficients[0])
    if others := names[mean_model.has_mean :]:
        pm.modelcontext(None).add_coord("regressor", others)
        pm.Deterministic("beta", coefficients[-len(others) :], dims="regressor")
    return pm.Deterministic("sigma", sigma), coefficients


def add_series(specification: Specification, pacf: Any, sigma: Any, mu: Any, observed: Array) -> None:
    """Add the observed ``y``."""
    if specification.own_prior is None:
        ARMA("y", *polynomials_of(specification, pacf), sigma, mu, observed=observed, dims="time")
        return
    span = min(memory(specification.size, specification.warp) + 1, len(observed))

    def logp(value: Any, pacf: Any, sigma: Any, mu: Any) -> Any:
        found = WARPED_LOGLIK.of(pacf=pacf, warp=specification.warp, memory=span, series=(value - mu) / sigma)
        return found.value - len(observed) * log_scale(sigma)

    def draw(pacf: Array, sigma: Array, mu: Array, rng: Any, size: Any) -> Array:
        process = processes_of(specification, pacf[None])
        return mu + sigma * process.replicate(np.zeros((1, len(mu))), NO_DIFFERENCING, rng)[0]

    signature = "(size),(),(time)->(time)"
    pm.CustomDist(
        "y", pacf, sigma, mu, logp=logp, random=draw, signature=signature, observed=observed, dims="time"
    )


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
