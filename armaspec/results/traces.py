"""The draws of a user's own PyMC model, as the tree of a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from armaspec.errors import InputError
from armaspec.models.candidates import SeasonalOrder
from armaspec.models.problem import checked_transform, differencing_of, logarithms
from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.process.polynomials import to_pacf
from armaspec.results.components import Component
from armaspec.results.posterior import VARYING_MEAN, Posterior
from armaspec.results.selection import ADDED_BY_THE_TREE, MIN_DRAWS_IN_A_CHAIN, arma_of, order_settings
from armaspec.results.tree import SAMPLE_DIMS, arranged_tree
from armaspec.sampling.convergence import Convergence, assess
from armaspec.series import Observations
from armaspec.series.mean import MeanModel
from armaspec.types import Array
from armaspec.validation import whole

# Longer variables are curves computed from the parameters, and would only slow the verdict.
MAX_JUDGED_SIZE = 200


@dataclass(frozen=True)
class Trace:
    """A user's draws, and the names in them. ``mean`` and ``sigma`` are None for the usual names."""

    posterior: xr.Dataset
    statistics: xr.Dataset
    prefix: str
    mean: str | None
    sigma: str | None

    @classmethod
    def checked(cls, trace: Any, prefix: str, mean: str | None, sigma: str | None) -> "Trace":
        """From the result of ``pm.sample`` or `models.sample`, or from its posterior group."""
        groups = {}
        if isinstance(trace, xr.DataTree):
            groups = {name: node.to_dataset() for name, node in trace.children.items()}
            trace = groups.get("posterior", trace.to_dataset())
        if not isinstance(trace, xr.Dataset) or not set(SAMPLE_DIMS) <= set(trace.dims):
            raise InputError("trace must be the result of pm.sample: a posterior on chain and draw.")
        if trace.sizes["draw"] < 2 * MIN_DRAWS_IN_A_CHAIN:
            raise InputError(f"The trace needs at least {2 * MIN_DRAWS_IN_A_CHAIN} draws in each chain.")
        for keyword, name in {"mean": mean, "sigma": sigma}.items():
            if name is not None and not (isinstance(name, str) and name in trace):
                raise InputError(
                    f"{keyword} must name one of the trace's variables: {list(trace.data_vars)}."
                )
        return cls(trace, groups.get("sample_stats", xr.Dataset()), prefix, mean, sigma)

    @property
    def shape(self) -> tuple[int, int]:
        """(chains, draws)."""
        return self.posterior.sizes["chain"], self.posterior.sizes["draw"]

    def rows(self, name: str) -> Array:
        """A variable of shape (draw, column), without columns if the trace lacks it."""
        count = int(np.prod(self.shape))
        if name not in self.posterior:
            return np.empty((count, 0))
        values = self.posterior[name].transpose(*SAMPLE_DIMS, ...).values.reshape(count, -1).astype(float)
        if not np.isfinite(values).all():
            raise InputError(f"The trace's {name} has draws that are not finite.")
        return values

    def shared_name(self, name: str) -> str:
        """With the prefix if the trace has it so: `add_coefficients` names only the coefficients."""
        return self.prefix + name if self.prefix + name in self.posterior else name

    def pacf(self, pair_prefix: str) -> tuple[Array, int]:
        """The partial autocorrelations of one pair of polynomials, and its AR order."""
        ar_name = f"{self.prefix}{pair_prefix}ar"
        ma_name = f"{self.prefix}{pair_prefix}ma"
        ar = self.rows(ar_name)
        pacf = to_pacf(ar, self.rows(ma_name))
        if not np.all(np.abs(pacf) < 1):
            raise InputError(
                f"Some draws of {ar_name} are not stationary, or some of {ma_name} not invertible. "
                "models.add_coefficients keeps them so."
            )
        return pacf, ar.shape[1]

    def scale(self) -> Array:
        """The draws of σ."""
        name = self.sigma or self.shared_name("sigma")
        values = self.rows(name)
        if values.shape[1] != 1 or not np.all(values > 0):
            raise InputError(
                f"The trace needs one positive {name} in each draw. It has {list(self.posterior.data_vars)}: "
                "name the innovations' standard deviation with sigma=."
            )
        return values.ravel()

    def means(self) -> Array:
        """Of shape (draw, time): no column without a mean, and one if it is constant."""
        return self.rows(self.mean or self.shared_name("mean"))

    def scalar_statistics(self) -> dict[str, Array]:
        """Those of the sampler's statistics that are one number for each draw."""
        return {
            str(name): values.values.ravel()
            for name, values in self.statistics.data_vars.items()
            if values.shape == self.shape and values.dtype.kind in "fiub" and name not in ADDED_BY_THE_TREE
        }

    def convergence(self) -> Convergence:
        """Of all the model's parameters, since each bears on the spectrum."""
        columns = []
        for name, values in self.posterior.data_vars.items():
            if set(SAMPLE_DIMS) <= set(values.dims) and values.size <= MAX_JUDGED_SIZE * np.prod(self.shape):
                columns.append(
                    self.posterior[name].transpose(*SAMPLE_DIMS, ...).values.reshape(*self.shape, -1)
                )
        parameters = np.concatenate(columns, axis=-1, dtype=float)
        varies = np.ptp(parameters, axis=(0, 1)) > 0
        if not varies.any():
            raise InputError("Every draw of the trace is the same, so it is no sample of a posterior.")
        diverging = self.scalar_statistics().get("diverging", np.zeros(self.shape, bool))
        return assess(parameters[..., varies], diverging.reshape(self.shape))


def checked_differencing(d: int, seasonal_order: Any) -> Differencing:
    """From ``d`` and statsmodels' (P, D, Q, s). Its period is s, even if D is 0."""
    seasonal = SeasonalOrder.checked(seasonal_order)
    differencing = differencing_of(d, seasonal)
    if seasonal_order is None or seasonal_order[-1] == 0:
        return differencing
    return replace(differencing, period=whole(seasonal_order[-1], "The seasonal period s", 2))


def trend_in(trace: Trace, segments: int) -> str:
    """The trend that the trace's variables show."""
    if trace.means().shape[1] not in (1, segments):
        return "n"
    dim = "regressor" if segments == 1 else "term"
    labels = trace.posterior.coords.get(dim, xr.DataArray([])).values.tolist()
    return "ct" if "trend" in labels else "c"


def transformed(observations: Observations, transform: str | None) -> Observations:
    """The series that the model saw."""
    return logarithms(observations) if checked_transform(transform) else observations


def beta_of(trace: Trace, observations: Observations, mean_model: MeanModel) -> Array:
    """The coefficients of one series, as a `Component` holds them."""
    beta = trace.rows(trace.shared_name("beta"))
    if trace.means().shape[1] > 1:
        # A mean that varies already holds the effect of the model's own regressors.
        beta = beta[:, :0]
    elif mean_model.has_mean:
        beta = np.hstack([trace.means(), beta])
    if beta.shape[1] != len(names := mean_model.names(observations.exog_names)):
        raise InputError(
            f"The trace's mean and beta have {beta.shape[1]} columns, but the regressors are "
            f"{names}. Give the model's exog, trend and period."
        )
    return beta


def beta_of_segments(trace: Trace, observations: Observations, mean_model: MeanModel) -> Array:
    """The same for segments."""
    count = len(observations.segments)
    shared = trace.rows(trace.shared_name("beta"))
    means = trace.means()
    own = [
        means.repeat(count if means.shape[1] == 1 else 1, axis=1),
        trace.rows(trace.shared_name("segment_beta")),
    ]
    terms = [int(mean_model.has_mean), len(mean_model.names(())) - mean_model.has_mean]
    if [part.shape[1] for part in (shared, *own)] != [
        len(observations.exog_names),
        *np.multiply(terms, count),
    ]:
        raise InputError(
            f"The trace's mean, beta and segment_beta do not suit {count:,} segments with the regressors "
            f"{mean_model.names(observations.exog_names)}. Give the model's exog, trend and period."
        )
    by_segment = np.concatenate(
        [part.reshape(len(part), count, size) for part, size in zip(own, terms, strict=True)], -1
    )
    return np.hstack([shared, by_segment.reshape(len(shared), -1)])


def read_model(trace: Trace, period: int) -> tuple[Specification, Array]:
    """The model that the trace's coefficients show, and its ``pacf``.

    ``period`` is that of ``sar`` and ``sma``, or 1 if none was given.
    """
    ordinary, p = trace.pacf("")
    seasonal, seasonal_p = trace.pacf("s")
    if seasonal.size and period == 1:
        raise InputError("The trace has sar or sma, so give seasonal_order=(P, D, Q, s).")
    of_white_noise = {
        trace.mean,
        trace.sigma,
        *map(trace.shared_name, ("sigma", "mean", "beta", "segment_beta")),
    }
    if not (ordinary.size or seasonal.size or set(trace.posterior.data_vars) <= of_white_noise):
        raise InputError(
            f"The trace has no {trace.prefix}ar or {trace.prefix}ma, only {list(trace.posterior.data_vars)}. "
            "If their names start with something else, give it as prefix."
        )
    specification = arma_of(p, ordinary.shape[1] - p, seasonal_p, seasonal.shape[1] - seasonal_p, period)
    return specification, np.hstack([ordinary, seasonal])


def component_of(trace: Trace, beta: Array, specification: Specification, pacf: Array) -> Component:
    """The trace as one sampled model."""
    return Component(
        specification=specification,
        weight=1.0,
        pacf=pacf,
        sigma=trace.scale(),
        beta=beta,
        statistics=trace.scalar_statistics(),
        convergence=trace.convergence(),
        ma_bound=None,
    )


def tree_of_trace(
    trace: Trace,
    observations: Observations,
    mean_model: MeanModel,
    period: int,
    transform: str | None,
    known: Specification | None = None,
) -> xr.DataTree:
    """The tree of `Fit.from_trace`. ``observations`` are already transformed.

    A ``known`` model takes the place of the one that the coefficients show.
    """
    is_segmented = len(observations.segments) > 1
    means = trace.means()[:, : 0 if is_segmented else None]
    length = len(observations.values)
    if 1 < means.shape[1] < length:
        raise InputError(f"The trace's mean has {means.shape[1]:,} values, but the series has {length:,}.")
    beta = (beta_of_segments if is_segmented else beta_of)(trace, observations, mean_model)
    specification, pacf = (known, trace.rows("pacf")) if known else read_model(trace, period)
    if pacf.shape[1] != specification.size:
        raise InputError("The trace is not of this fit's model: its pacf has another length.")
    component = component_of(trace, beta, specification, pacf)
    settings = order_settings(component.specification, mean_model.differencing)
    settings |= {"prior": None, "weighted_under": None, "seed": 0, "transform": transform and "log"}
    owners = np.zeros(trace.shape, int)
    tree = arranged_tree([component], owners, observations, mean_model, settings, orders=None)
    if means.shape[1] > 1:
        tree["posterior"][VARYING_MEAN] = xr.Variable((*SAMPLE_DIMS, "step"), means.reshape(*trace.shape, -1))
    return tree


def tree_like(trace: Trace, original: Posterior) -> xr.DataTree:
    """For a trace of the model of a fit: with that fit's series and mean model."""
    specification = original.heaviest.specification
    period = max(pair.stride for pair in specification.pairs)
    transform = original.settings["transform"]
    # White noise and the flexible family have no coefficients to show what they are.
    known = None if {"ar", "ma", "sar", "sma"} & set(trace.posterior) or trace.prefix else specification
    return tree_of_trace(trace, original.observations, original.mean_model, period, transform, known)
