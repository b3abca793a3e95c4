"""ARMA models with a second pair of polynomials that acts from one season to the next."""

from dataclasses import dataclass

from armaspec.process.families.base import Pair, Specification


@dataclass(frozen=True)
class SeasonalArma(Specification):
    """φ(B) Φ(B^period) u = θ(B) Θ(B^period) ε. The coefficients of Φ and Θ are ``sar`` and ``sma``."""

    family = "seasonal"
    p: int
    q: int
    seasonal_p: int
    seasonal_q: int
    period: int

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return Pair(self.p, self.q), Pair(self.seasonal_p, self.seasonal_q, self.period, prefix="s")

    @property
    def label(self) -> str:
        return f"ARMA({self.p},{self.q})({self.seasonal_p},{self.seasonal_q})[{self.period}]"
