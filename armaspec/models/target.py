"""One posterior: a likelihood, a specification and a prior, as the sampler sees it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from armaspec.compiled.density import CompiledDensity
from armaspec.models import pair_move
from armaspec.models.integrated import compiled_model
from armaspec.models.likelihood import Bound, Likelihood
from armaspec.models.parameters import Parameters
from armaspec.priors import Prior
from armaspec.process.batch import processes_of
from armaspec.process.families import Specification
from armaspec.sampling.density import Evaluation, LogDensity, Move, Plane
from armaspec.types import Array, Matrix, Vector

# Angular frequencies, from low to high, at which a spectrum is watched.
WATCHED_FREQUENCIES = np.array([0.03, 0.25, 0.9, 2.5])
# From a local factor's centre, in multiples of 1 − warp: well within its range, and on its flank.
WATCHED_OFFSETS = np.array([0.2, 2.0])


@dataclass(frozen=True, eq=False)
class Target(LogDensity):
    """The log density of the free parameters. Its by-product is the likelihood's factor.

    Attributes
    ----------
    by_coefficients
        Whether the free parameters are an autoregression's coefficients. With local factors they always are.
    is_averaged
        Whether it is one model of an average, where its spectrum is reported and its coefficients are not.
    max_memory
        For searches: above 0, it rules out points whose MA roots make the likelihood slow.
    """

    likelihood: Likelihood
    specification: Specification
    prior: Prior
    by_coefficients: bool = False
    is_averaged: bool = False
    bridge_width: float = 0.0
    max_memory: int = 0

    def with_(self, **changes: Any) -> "Target":
        """A copy with other fields."""
        return replace(self, **changes)

    @cached_property
    def parameters(self) -> Parameters:
        """The charts and the prior."""
        by_coefficients = self.by_coefficients or bool(self.specification.local_factors)
        return Parameters(self.specification, self.prior, self.likelihood.data.observed, by_coefficients)

    @cached_property
    def bound(self) -> Bound | None:
        """The likelihood's kernel."""
        return self.likelihood.bound(self.specification)

    def data(self, with_gradient: bool) -> dict[str, Array]:
        """The values of the PyMC model's ``pm.Data``."""
        assert self.bound
        settings = {
            "bridge_width": np.array(float(self.bridge_width)),
            "max_memory": np.array(self.max_memory, dtype=np.int64),
            "with_gradient": np.array(with_gradient),
        }
        return self.parameters.arrays | self.bound.arrays | settings

    @cached_property
    def model(self) -> Any:
        """The compiled PyMC model."""
        assert self.bound
        return compiled_model(self.bound.kernel, self.parameters)

    @cached_property
    def compiled(self) -> CompiledDensity:
        return self.model.bind(self.size, self.data(with_gradient=True))

    @property
    def size(self) -> int:
        return self.specification.size

    def evaluate(self, points: Matrix) -> Evaluation:
        return self.likelihood.evaluate(self, points)

    def evaluate_by_kernel(self, points: Matrix) -> Evaluation:
        """Through the compiled model, without the gradient."""
        columns = len(self.likelihood.data.columns)
        factors = np.zeros((len(points), columns, columns))
        density = self.model.bind(self.size, self.data(with_gradient=False), factors)
        return Evaluation(density.values_and_gradients(points)[0], factors)

    @property
    def information(self) -> float:
        return float(self.likelihood.data.dof)

    def watched(self, points: Matrix) -> Matrix:
        pacf = self.parameters.pacf(points)
        if self.is_averaged:
            local = [
                own.centre + (1 - own.warp) * WATCHED_OFFSETS for own in self.specification.local_factors
            ]
            omega = np.concatenate([*local, WATCHED_FREQUENCIES])
            return np.log(processes_of(self.specification, pacf).gain(omega).T)
        return np.hstack(list(self.specification.coefficients(pacf).values()))

    @property
    def has_edge(self) -> bool:
        return self.parameters.by_coefficients

    @property
    def ledge(self) -> Plane | None:
        """A unit root, which an unknown mean makes hard to rule out."""
        return Plane(np.full(self.size, -1.0), 1.0) if self.by_coefficients else None

    @property
    def bent_sizes(self) -> tuple[int, ...]:
        """Those of the local factors, given whose parameters the main factor's are nearly normal."""
        return tuple(factor.size for factor in self.specification.local_factors)

    @property
    def has_wall(self) -> bool:
        return self.parameters.has_wall

    def log_wall(self, points: Matrix) -> Vector:
        if not any(pair.p and pair.q for pair in self.specification.pairs):
            return np.zeros(len(points))
        return self.parameters.log_wall(self.parameters.pacf(points))

    def bridged(self, width: float) -> "Target":
        return self.with_(bridge_width=width)

    @property
    def move(self) -> Move | None:
        if not pair_move.applies(self.specification):
            return None
        return pair_move.PairMove(self, self.parameters, slice(None))

    @cached_property
    def stand_in(self) -> "Target | None":
        if self.likelihood.stand_in is None or self.likelihood.is_cheap_for(self.specification):
            return None
        return self.with_(likelihood=self.likelihood.stand_in)

    @property
    def guide(self) -> "Target":
        return self.stand_in or self

    @property
    def has_gradient(self) -> bool:
        return self.bound is not None
