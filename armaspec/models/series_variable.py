"""An observed series that `ARMA` cannot describe: differenced, in segments, or of a warped family."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.abstract import MeasurableOp, _logprob
from pytensor.tensor.random.op import RandomVariable

from armaspec.compiled.ops import KernelOp
from armaspec.models.distribution import ARMA, arma_processes, log_scale
from armaspec.process.batch import Processes, processes_of
from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.process.kernels.observed import warped_loglik
from armaspec.process.local import layout_arrays
from armaspec.process.segments.sums import MEMORY_TOLERANCE
from armaspec.process.warp import memory_of
from armaspec.types import Array, Vector

WARPED_LOGLIK = KernelOp(warped_loglik)


@dataclass(frozen=True, eq=False)
class Law:
    """The distribution of a series, whose ``segments`` are independent.

    Its *coefficients* are the multiplied-out ``ar`` and ``ma``, or for a warped family its ``pacf`` alone.
    The ``observed`` values fix where the gaps are, and the start of a differenced series' replicates.
    """

    specification: Specification
    differencing: Differencing
    observed: Vector = field(repr=False)
    segments: list[slice] = field(repr=False)

    @property
    def is_warped(self) -> bool:
        """Whether the family has no ``ar`` and ``ma``."""
        return self.specification.own_prior is not None

    @cached_property
    def filled_gaps(self) -> Array:
        """The missing values that are parameters: only the likelihood of a plain ARMA series takes gaps."""
        return np.flatnonzero(np.isnan(self.observed) & (self.is_warped or self.differencing.degree > 0))

    @cached_property
    def shortfalls(self) -> Array:
        """The unseen differences after each segment that make it as long as `warped_loglik` needs."""
        needed = memory_of(self.specification, MEMORY_TOLERANCE)
        lengths = np.array([segment.stop - segment.start for segment in self.segments])
        return np.maximum(needed - (lengths - self.differencing.degree), 0) * self.is_warped

    def processes(self, *coefficients: Array) -> Processes:
        """For coefficients with one row for each draw."""
        return (
            processes_of(self.specification, *coefficients)
            if self.is_warped
            else arma_processes(*coefficients)
        )

    def logp(self, value: Any, sigma: Any, mu: Any, fillers: Any, *coefficients: Any) -> Any:
        """Of the series with ``fillers`` in its `filled_gaps` and `shortfalls`. Levels are flat."""
        errors = value[self.filled_gaps].set(fillers[: len(self.filled_gaps)]) - mu
        starts = np.array([segment.start for segment in self.segments])
        lengths = np.array([segment.stop for segment in self.segments]) - starts
        if self.is_warped:
            firsts = len(self.filled_gaps) + np.cumsum(self.shortfalls) - self.shortfalls
            total = 0.0
            for length in np.unique(lengths):
                alike = np.flatnonzero(lengths == length)
                rows = self.differencing.apply(errors[starts[alike, None] + np.arange(length)])
                after = fillers[firsts[alike, None] + np.arange(self.shortfalls[alike[0]])]
                count = length - self.differencing.degree + self.shortfalls[alike[0]]
                total += self._warped_logp(pt.concatenate([rows, after], axis=1), count, sigma, *coefficients)
            return total
        # One row for each segment, and gaps after the end of a shorter one.
        steps = np.arange(lengths.max())
        rows = self.differencing.apply(errors[starts[:, None] + np.minimum(steps, lengths[:, None] - 1)])
        steps = steps[self.differencing.degree :]
        rows = pt.where(steps < lengths[:, None], rows, np.nan)
        ar, ma = coefficients
        return pm.logp(ARMA.dist(ar, ma, sigma, n=len(steps)), rows).sum()

    def _warped_logp(self, rows: Any, length: int, sigma: Any, pacf: Any) -> Any:
        model = self.specification
        sizes = {"order": model.pairs[0].p, "warp": model.warp, "memory": min(memory_of(model) + 1, length)}

        def loglik(series: Any) -> Any:
            return WARPED_LOGLIK.of(pacf=pacf, series=series, **sizes, **layout_arrays(model)).value

        values = pt.vectorize(loglik, signature="(n)->()")(rows / sigma)
        return (values - length * log_scale(sigma)).sum()

    def draw(self, rng: np.random.Generator, sigma: float, mu: Vector, *coefficients: Vector) -> Vector:
        """A fresh series without gaps."""
        errors = (self.observed - mu)[None] / sigma
        processes = self.processes(*(own[None] for own in coefficients))
        fresh = [processes.replicate(errors[:, own], self.differencing, rng)[0] for own in self.segments]
        return mu + sigma * np.concatenate(fresh)


class SeriesRV(MeasurableOp, RandomVariable):
    """Its parameters are σ, the mean at each time, the values in the filled gaps, and the coefficients."""

    __props__ = (*RandomVariable.__props__, "law")

    def __init__(self, law: Law, **properties: Any) -> None:
        name = law.specification.family if law.is_warped else "ARIMA" if law.differencing.degree else "ARMA"
        signature = f"(),(time),(gaps),{'(size)' if law.is_warped else '(p),(q)'}->(time)"
        super().__init__(**{"name": name, "signature": signature, "dtype": "float64"} | properties)
        self.law = law
        self._print_name = (name, f"\\operatorname{{{name}}}")

    def rng_fn(self, rng: Any, sigma: Array, mu: Array, fillers: Array, *coefficients_and_size: Any) -> Array:
        *coefficients, size = coefficients_and_size
        vectors = [mu, *coefficients]
        batch = size or np.broadcast_shapes(np.shape(sigma), *(own.shape[:-1] for own in vectors))
        vectors = [np.broadcast_to(own, (*batch, own.shape[-1])) for own in vectors]
        sigma = np.broadcast_to(sigma, batch)
        rows = [
            self.law.draw(rng, float(sigma[at]), *(own[at] for own in vectors)) for at in np.ndindex(*batch)
        ]
        return np.reshape(rows, vectors[0].shape)


@_logprob.register(SeriesRV)
def _series_logp(
    op: SeriesRV, values: list[Any], rng: Any, size: Any, *parameters: Any, **unused: Any
) -> Any:
    (value,) = values
    return op.law.logp(value, *parameters)


def add_series(law: Law, coefficients: list[Any], sigma: Any, mu: Any, typical_step: float) -> None:
    """Add the observed ``y`` to the current model. ``typical_step`` scales the variables for its gaps."""
    observed = pt.constant(law.observed)
    mu = pt.specify_shape(mu, len(law.observed))
    if not (law.is_warped or law.differencing.degree or len(law.segments) > 1):
        ARMA("y", *coefficients, sigma, mu, observed=observed, dims="time")
        return
    fillers = np.concatenate([bridged(law.observed[own]) for own in law.segments])[law.filled_gaps]
    fillers = np.r_[fillers, np.zeros(law.shortfalls.sum())]
    if len(fillers):
        fillers = fillers + typical_step * pm.Flat("scaled_gaps", shape=len(fillers))
    rng = pytensor.shared(np.random.default_rng())
    _, variable = SeriesRV(law)(sigma, mu, fillers, *coefficients, rng=rng, return_next_rng=True)
    pm.modelcontext(None).register_rv(variable, "y", observed=observed, dims=("time",))


def bridged(values: Vector, seen: Array | None = None) -> Vector:
    """With straight lines across the gaps, and level before the first value and after the last."""
    times = np.flatnonzero(~np.isnan(values) if seen is None else seen)
    return np.interp(np.arange(len(values)), times, values[times])
