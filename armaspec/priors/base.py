"""What a prior on the ARMA coefficients is. Each is multiplied by dβ dσ/σ."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from armaspec.process.kernels.resultants import log_resultants
from armaspec.process.polynomials import to_coefficients
from armaspec.types import Array

type SymbolicTerm = Callable[[Any, Any], Any]


def lags_of(p: int, q: int) -> Array:
    """The lag k of each partial autocorrelation: 1 to p, then 1 to q."""
    return np.concatenate([np.arange(1, p + 1), np.arange(1, q + 1)])


@dataclass(frozen=True)
class Form:
    """The density Π (1 − r)^upper (1 + r)^lower × W^wall × C^cross of the partial autocorrelations r.

    C = Π (1 − λμ) and W = Π |λ − μ| / C run over AR roots λ and MA roots μ; both are 1 for a pure order.
    """

    p: int
    upper: Array
    lower: Array
    wall: float = 0.0
    cross: float = 0.0

    @classmethod
    def flat(cls, p: int, q: int) -> "Form":
        """Flat in the coefficients: the Jacobian of the map to them."""
        lags = lags_of(p, q)
        return cls(p, (lags // 2).astype(float), ((lags - 1) // 2).astype(float))

    @classmethod
    def uniform(cls, p: int, q: int) -> "Form":
        """Flat in the partial autocorrelations."""
        return cls(p, np.zeros(p + q), np.zeros(p + q))

    def __truediv__(self, other: "Form") -> "Form":
        return Form(
            self.p,
            self.upper - other.upper,
            self.lower - other.lower,
            self.wall - other.wall,
            self.cross - other.cross,
        )

    @property
    def factorises(self) -> bool:
        """Whether the partial autocorrelations are independent, each a stretched beta variable."""
        return self.p in (0, len(self.upper)) or self.wall == self.cross == 0

    def log_density(self, pacf: Array) -> Array:
        """For each row of ``pacf``. NUTS has a compiled twin with a gradient: the kernel ``log_prior``."""
        value = np.log1p(-pacf) @ self.upper + np.log1p(pacf) @ self.lower
        if self.factorises:
            return value
        ar, ma = to_coefficients(pacf, self.p)
        logs = log_resultants(np.ascontiguousarray(ar), np.ascontiguousarray(-ma))
        return value + self.wall * (logs.distance - logs.cross) + self.cross * logs.cross


class Prior(ABC):
    """A prior for every order that it accepts. Subclass it as a frozen dataclass."""

    @property
    def name(self) -> str:
        """What summaries and saved fits call it."""
        return type(self).__name__.lower()

    @abstractmethod
    def form(self, p: int, q: int) -> Form:
        """The density for this order, or an `InputError` that says why there is none."""

    @property
    def term(self) -> SymbolicTerm | None:
        """A function of the PyTensor vectors ``ar`` and ``ma`` that is added to the log of the form."""
        return None

    def is_proper(self, p: int, q: int) -> bool:
        """Whether its integral is finite at this order."""
        form = self.form(p, q)
        return bool(np.all(form.upper > -1) and np.all(form.lower > -1))

    def lower_bounds(self, p: int, q: int, n: int) -> Array:
        """The least value of each partial autocorrelation, for n observations.

        The likelihood does not vanish on the MA boundary, so a pole there that the prior cannot integrate
        is cut off at 1 + s ≥ 1/n.
        """
        bounded = (self.form(p, q).lower <= -1) & (np.arange(p + q) >= p)
        return np.where(bounded & (not self.is_proper(p, q)), 1 / n - 1, -1.0)
