"""The flexible family: a long autoregression on a warped frequency axis, under a prior that shrinks it."""

from dataclasses import dataclass, replace

import numpy as np

from armaspec.process.families.base import Pair, Specification
from armaspec.types import Array

# The growth of a slow factor's prior. At the lowest frequencies spectra have sharp corners.
SLOW_GROWTH = 1.5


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
    slow_degree, slow_root, slow_scale
        The same for the *slow factor*: a second such filter, with its root near 1, by which A(D) is
        multiplied. At degree 0 there is none.
    """

    family = "flexible"
    degree: int
    root: float
    scale: float
    growth: float
    slow_degree: int = 0
    slow_root: float = 0.0
    slow_scale: float = 0.0

    def times(self, slow: "Flexible") -> "Flexible":
        """With this slow factor."""
        return replace(self, slow_degree=slow.degree, slow_root=slow.root, slow_scale=slow.scale)

    @property
    def factors(self) -> tuple["Flexible", ...]:
        if self.slow_degree == 0:
            return (self,)
        main = Flexible(self.degree, self.root, self.scale, self.growth)
        return main, Flexible(self.slow_degree, self.slow_root, self.slow_scale, SLOW_GROWTH)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        main = Pair(self.degree, 0)
        return (main, Pair(self.slow_degree, 0, prefix="slow_")) if self.slow_degree else (main,)

    @property
    def label(self) -> str:
        return "flexible"

    @property
    def warp(self) -> float:
        return self.root

    @property
    def own_prior(self) -> Array:
        return np.concatenate(
            [own.scale * np.arange(1.0, own.degree + 1) ** own.growth for own in self.factors]
        )

    @property
    def order(self) -> tuple[int, int]:
        return self.size, self.size

    def coefficients(self, pacf: Array) -> dict[str, Array]:
        return {}
