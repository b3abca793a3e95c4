"""What a prior computes, as plain data: the same in every process, however the prior was written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from armaspec.priors import Prior
from armaspec.process import Process
from armaspec.process.polynomials import to_coefficients
from armaspec.types import Array

type Order = tuple[int, int]

# The default candidates of order="auto". They include the small orders of seasonal factors and experiments.
USUAL_ORDERS = frozenset(product(range(5), range(5))) | {(p, 0) for p in range(41)}
# Every order that `fit` accepts.
ALL_ORDERS = tuple(product(range(101), range(51)))
# The bounds of an improper prior depend on the length of the series.
LENGTHS = (20, 1000)
# The largest partial autocorrelation of each point: near white noise, typical, and near a unit root.
REACHES = (0.1, 0.6, 0.99)


@dataclass(frozen=True)
class Probed:
    """A prior on the coefficients, or a function that weighs orders, which is known by what it computes.

    ``orders`` are those at which a prior will be used, beside the usual ones.
    """

    subject: Prior | Callable[[int, int], float]
    orders: Iterable[Order] = ()

    def values(self) -> list[Any]:
        """Its values at fixed orders and points."""
        if isinstance(self.subject, Prior):
            return [self.subject.name, *self._at_each_order(prior_values)]
        weigh = self.subject
        return [attempt(lambda p, q: rounded(weigh(p, q)), *order) for order in ALL_ORDERS]

    def expressions(self) -> list[Any]:
        """A prior's term as an expression, which shows an edit that matters only between the points."""
        if isinstance(self.subject, Prior) and self.subject.term is not None:
            return self._at_each_order(term_expression)
        return []

    def _at_each_order(self, probe: Callable[[Prior, int, int], Any]) -> list[Any]:
        return [attempt(probe, self.subject, *order) for order in sorted(USUAL_ORDERS.union(self.orders))]


def orders_of(arguments: Iterable[Any]) -> list[Order]:
    """The orders of the processes among a task's arguments."""
    return [(len(value.ar), len(value.ma)) for value in arguments if isinstance(value, Process)]


def attempt(probe: Callable[..., Any], *arguments: Any) -> Any:
    """The probe's result, or the name of its error: a user's function need not serve every order."""
    try:
        with np.errstate(all="ignore"):
            return probe(*arguments)
    except Exception as error:
        return type(error).__name__


def rounded(values: Any) -> Array:
    """Mantissas in single precision, and exponents, since machines differ in the last bits."""
    mantissa, exponent = np.frexp(np.asarray(values, dtype=float))
    # The bits of a NaN differ between machines too.
    return np.array([np.nan_to_num(mantissa, nan=2.0), exponent], dtype=np.float32)


def points_for(p: int, q: int) -> Array:
    """Rows of partial autocorrelations, of both signs and none alike."""
    steps = np.arange(1, len(REACHES) * (p + q) + 1).reshape(len(REACHES), p + q)
    return np.array(REACHES)[:, None] * np.sin(steps**2)


def prior_values(prior: Prior, p: int, q: int) -> list[Any]:
    """All that a sampler can ask of a prior at one order."""
    return [
        prior.form(p, q),
        attempt(prior.is_proper, p, q),
        [attempt(prior.lower_bounds, p, q, length) for length in LENGTHS],
        None if prior.term is None else attempt(term_values, prior, p, q),
    ]


def term_values(prior: Prior, p: int, q: int) -> Array:
    """The term at the fixed points."""
    import pytensor

    from armaspec.priors.symbolic import term_graph

    assert prior.term is not None
    uncompiled = pytensor.compile.Mode(linker="py", optimizer=None)
    term = pytensor.function(*term_graph(prior.term, p, q), mode=uncompiled, on_unused_input="ignore")
    return rounded([term(*to_coefficients(pacf, p)) for pacf in points_for(p, q)])


def term_expression(prior: Prior, p: int, q: int) -> list[Any]:
    """The term's graph."""
    from armaspec.priors import symbolic

    assert prior.term is not None
    return symbolic.term_expression(prior.term, p, q)
