"""The flexible family: a long autoregression on a warped frequency axis, under a prior that shrinks it."""

from dataclasses import dataclass

import numpy as np

from armaspec.process.families.base import Pair, Specification
from armaspec.types import Array


@dataclass(frozen=True)
class Flexible(Specification):
    """A(D) u = A(−λ) ε, where D = (B − λ)/(1 − λB) and A is a stable polynomial.

    This is an ARMA model with every MA root at λ. Multiplied out it would keep no digits, so it has no
    ``ar`` or ``ma``.

    Attributes
    ----------
    degree
        Of A.
    root
        λ. Above 0 it moves the resolution to low frequencies.
    scale, growth
        The prior of the k-th partial autocorrelation r of A is (1 − r²)^κ, with κ = scale × k^growth.
        A power below 0 would put nearly all the mass on a unit root wherever the series allows one.
    """

    family = "flexible"
    degree: int
    root: float
    scale: float
    growth: float

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return (Pair(self.degree, 0),)

    @property
    def label(self) -> str:
        return "flexible"

    @property
    def warp(self) -> float:
        return self.root

    @property
    def own_prior(self) -> Array:
        return self.scale * np.arange(1.0, self.degree + 1) ** self.growth

    @property
    def order(self) -> tuple[int, int]:
        return self.degree, self.degree

    def coefficients(self, pacf: Array) -> dict[str, Array]:
        return {}
