"""A user's own prior, written in PyTensor."""

from dataclasses import dataclass

from armaspec.errors import InputError
from armaspec.priors.base import Form, Prior, SymbolicTerm
from armaspec.priors.fisher import Jeffreys


@dataclass(frozen=True, kw_only=True)
class Custom(Prior):
    """Jeffreys × exp(log_h), or the density exp(log_density) of the coefficients.

    Parameters
    ----------
    log_h, log_density
        Give one: a function of the PyTensor vectors ``ar`` and ``ma`` that returns a scalar. A prior that
        vanishes where AR and MA roots cancel must come as ``log_h``, so that sampling can bridge there.
    proper
        Your word that the prior has a finite integral. Otherwise Jeffreys' bound on the MA side applies.
    label
        Its name in summaries and saved fits.
    """

    log_h: SymbolicTerm | None = None
    log_density: SymbolicTerm | None = None
    proper: bool = False
    label: str = "custom"

    def __post_init__(self) -> None:
        if callable(self.log_h) == callable(self.log_density):
            raise InputError(
                "A custom prior takes exactly one of log_h and log_density, a function of (ar, ma)."
            )

    @property
    def name(self) -> str:
        return self.label

    @property
    def term(self) -> SymbolicTerm | None:
        return self.log_h or self.log_density

    def form(self, p: int, q: int) -> Form:
        return Jeffreys().form(p, q) if self.log_h else Form.flat(p, q)

    def is_proper(self, p: int, q: int) -> bool:
        return self.proper
