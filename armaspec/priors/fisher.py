"""The priors that come from the Fisher metric."""

from dataclasses import dataclass

from armaspec.errors import InputError
from armaspec.priors.base import Form, Prior, lags_of
from armaspec.validation import positive


def jeffreys_times_h(p: int, q: int, power: float) -> Form:
    """√det g × h^power, where √det g = W/√(AB), h = √(AB)/C and AB = Π (1 − r_k²)^k."""
    flat = Form.flat(p, q)
    shift = (power - 1) * lags_of(p, q) / 2
    return Form(p, flat.upper + shift, flat.lower + shift, wall=1.0, cross=-power)


@dataclass(frozen=True)
class Jeffreys(Prior):
    """√det g. Improper once p or q reaches 2."""

    def form(self, p: int, q: int) -> Form:
        return jeffreys_times_h(p, q, 0.0)


@dataclass(frozen=True)
class Superharmonic(Prior):
    """Jeffreys × h^power, with h = exp(−mutual information of past and future). Proper for every order.

    Its spectrum beats Jeffreys' asymptotically for 0 < power ≤ 2.
    """

    power: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", positive(self.power, "power"))

    @property
    def name(self) -> str:
        return "superharmonic" if self.power == 1 else f"superharmonic:{self.power!r}"

    def form(self, p: int, q: int) -> Form:
        return jeffreys_times_h(p, q, self.power)


@dataclass(frozen=True)
class Tanaka(Prior):
    """Jeffreys × Π_{i<j} (1 − λ_i λ_j), the published superharmonic prior for pure AR or pure MA."""

    def form(self, p: int, q: int) -> Form:
        if p and q:
            raise InputError(
                f"The tanaka prior is for pure AR or pure MA orders, and ({p}, {q}) is mixed: there its "
                "formula is not superharmonic. Use the superharmonic prior."
            )
        exponents = lags_of(p, q) / 2 - 1
        return Form(p, exponents, exponents)
