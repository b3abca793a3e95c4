"""The ordinary ARMA family."""

from dataclasses import dataclass

from armaspec.process.families.base import Pair, Specification


@dataclass(frozen=True)
class Arma(Specification):
    """φ(B) u = θ(B) ε, with φ of order p and θ of order q."""

    family = "arma"
    p: int
    q: int

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return (Pair(self.p, self.q),)

    @property
    def label(self) -> str:
        return f"ARMA({self.p},{self.q})"
