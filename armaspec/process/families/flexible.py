"""The flexible family: a long autoregression on a warped frequency axis, under a prior that shrinks it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from armaspec.process.families.base import Local, Pair, Specification
from armaspec.types import Array

# The growth of a local factor's prior. What calls for one has sharp corners.
LOCAL_GROWTH = 1.5


@dataclass(frozen=True)
class Flexible(Specification):
    """A(D) u = A(−λ) ε, where D = (B − λ)/(1 − λB) and A is a stable polynomial.

    This is an ARMA model with every MA root at λ. Multiplied out it would keep no digits, so it has no
    ``ar`` or ``ma``. A(D) is the *main factor*, and may be multiplied by `Local` ones.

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
        The same for the *slow factor*, which is local to frequency 0. At degree 0 there is none.
    narrow
        The *narrow factors*, which are local to other frequencies.
    """

    family = "flexible"
    degree: int
    root: float
    scale: float
    growth: float
    slow_degree: int = 0
    slow_root: float = 0.0
    slow_scale: float = 0.0
    narrow: tuple[Local, ...] = ()

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        narrow = tuple(Local(**own) for own in fields.get("narrow", ()))
        return replace(cls(**fields), narrow=narrow)

    def times(self, factor: Local) -> Self:
        """With this factor too. Its parameters come last, so a slow one must be added first."""
        if factor.is_narrow:
            return replace(self, narrow=(*self.narrow, factor))
        return replace(self, slow_degree=factor.degree, slow_root=factor.warp, slow_scale=factor.scale)

    @property
    def main(self) -> "Flexible":
        """Without the local factors."""
        return Flexible(self.degree, self.root, self.scale, self.growth)

    @property
    def local_factors(self) -> tuple[Local, ...]:
        slow = Local(self.slow_degree, self.slow_root, self.slow_scale)
        return (slow, *self.narrow) if slow.degree else self.narrow

    @property
    def pairs(self) -> tuple[Pair, ...]:
        slow = [Pair(self.slow_degree, 0, prefix="slow_")] if self.slow_degree else []
        narrow = [Pair(own.size, 0, prefix=f"narrow{k}_") for k, own in enumerate(self.narrow, 1)]
        return (Pair(self.degree, 0), *slow, *narrow)

    @property
    def label(self) -> str:
        return "flexible"

    @property
    def warp(self) -> float:
        return self.root

    @property
    def own_prior(self) -> Array:
        powers = [self.scale * np.arange(1.0, self.degree + 1) ** self.growth]
        for factor in self.local_factors:
            own = factor.scale * np.arange(1.0, factor.degree + 1) ** LOCAL_GROWTH
            # The half makes the law of a complex partial autocorrelation the same in every direction.
            powers += [own + 0.5, own] if factor.is_narrow else [own]
        return np.concatenate(powers)

    @property
    def order(self) -> tuple[int, int]:
        return self.size, self.size

    def coefficients(self, pacf: Array) -> dict[str, Array]:
        return {}
