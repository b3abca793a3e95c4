"""All that the sampler may know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armaspec.compiled.density import CompiledDensity
from armaspec.sampling.tuning import TUNING
from armaspec.types import Array, Matrix, Vector

# (points, examples to learn from, offers for each point, rng) to the moved points. It keeps the posterior.
type Move = Callable[[Matrix, Matrix, int, np.random.Generator], Matrix]


class Evaluation(NamedTuple):
    """The log density at each point, and whatever the model computes on the way (first axis: the point)."""

    logp: Vector
    by_product: Array


class Plane(NamedTuple):
    """The height of a point x above it is normal · x + offset."""

    normal: Vector
    offset: float


class LogDensity(ABC):
    """A log density of ``size`` unconstrained variables. All but `compiled` are optional hints."""

    @property
    @abstractmethod
    def compiled(self) -> CompiledDensity:
        """The density and its gradient as a C function."""

    @property
    def size(self) -> int:
        """The number of variables."""
        return self.compiled.size

    @property
    def is_wide(self) -> bool:
        """Whether it has too many variables for a mixture to be fitted to it."""
        return self.size > TUNING.mixture_reach

    def evaluate(self, points: Matrix) -> Evaluation:
        """At each row. Override it where values alone are cheaper."""
        return Evaluation(self.compiled.values_and_gradients(points)[0], np.empty((len(points), 0)))

    @property
    def information(self) -> float:
        """The rough curvature at a mode, which scales the first step of a climb."""
        return 1.0

    @property
    def scales(self) -> Vector:
        """For each variable, about the widest that a mode can be."""
        return np.ones(self.size)

    def watched(self, points: Matrix) -> Matrix:
        """The quantities on which convergence is judged, in columns."""
        return points

    @property
    def has_edge(self) -> bool:
        """Whether the density drops to zero at an edge. NUTS reports a step over it as a divergence."""
        return False

    @property
    def ledge(self) -> Plane | None:
        """A flat part of the edge, against which the density may pile up."""
        return None

    @property
    def bent_sizes(self) -> tuple[int, ...]:
        """Those of the last blocks of variables, if these are far from normal and leave the rest nearly so.

        The blocks must depend on only as many of the last columns of a mode's basis.
        """
        return ()

    @property
    def has_wall(self) -> bool:
        """Whether a factor W of the density vanishes on a surface, the *wall*, which NUTS seldom crosses."""
        return False

    def log_wall(self, points: Matrix) -> Vector:
        """log W at each row."""
        return np.zeros(len(points))

    def bridged(self, width: float) -> "LogDensity":
        """The density with √(W² + width²) in place of W."""
        return self

    @property
    def move(self) -> Move | None:
        """A Metropolis move of the model's own, for modes that a mixture cannot cover."""
        return None

    @property
    def stand_in(self) -> "LogDensity | None":
        """A similar density of the same variables that is much cheaper, if this one is dear."""
        return None

    @property
    def has_gradient(self) -> bool:
        """False if only `evaluate` works, so that the `stand_in` must serve however poor it is."""
        return True

    @property
    def guide(self) -> "LogDensity":
        """The density to climb and to take curvatures from."""
        return self.stand_in or self
