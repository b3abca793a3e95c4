"""The models that an average weighs, and their prior probabilities."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.priors import Prior
from armaspec.priors.density import forms_of
from armaspec.process.families import Arma, SeasonalArma, Specification
from armaspec.validation import whole

type Order = tuple[int, int]
type OrderPrior = Callable[[int, int], float] | Mapping[Order, float] | None

MAX_P = 100
MAX_Q = 50
# A year of days. The likelihood's cost grows with the cube of the multiplied-out orders.
MAX_PERIOD = 366
MAX_MULTIPLIED_OUT = 800
# The default candidates: mixed orders up to this, and autoregressions up to that.
MAX_MIXED_ORDER = 4
MAX_AUTOREGRESSION = 40
# Degrees of freedom for each parameter of a default mixed order, and for each lag of an autoregression.
DOF_PER_PARAMETER = 3
DOF_PER_LAG = 6
# Below so many degrees of freedom a mixed order has at most this many parameters, and two of them MA. The
# higher ones have many modes and are slow, and the flexible family draws their spectra as well.
MAX_MIXED_SIZES = {200: 4, 1000: 6}
MAX_MA_BESIDE_AR = 2
# Beyond so many degrees of freedom a higher mixed order's weight falls with this power, down to this share.
# At full weight ARMA(2,2) won on 20,000 points of turbulence, and its 90% bands covered 72%.
DOUBTED_FROM = 2000
DOUBT_POWER = 3
MIN_SHARE_KEPT = 1e-3
# With a period, each of these ordinary orders is also weighed with each of these seasonal ones.
ORDERS_BESIDE_SEASONAL = [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)]
SEASONAL_ORDERS = [(1, 0), (0, 1), (1, 1)]
# A seasonal model may have so many parameters, and one more for each so many degrees of freedom.
SEASONAL_SIZE_IF_SHORT = 3
DOF_PER_FURTHER_PARAMETER = 150
# Seasonal factors are weighed from this many cycles on, and up to a year of weeks.
MIN_CYCLES = 3
MAX_WEIGHED_PERIOD = 53


class SeasonalOrder(NamedTuple):
    """As in statsmodels."""

    p: int
    d: int
    q: int
    period: int

    @classmethod
    def checked(cls, given: Any) -> "SeasonalOrder | None":
        """None for no seasonal part, which statsmodels writes as zeros."""
        if given is None:
            return None
        if not isinstance(given, list | tuple | np.ndarray) or np.shape(np.array(given, dtype=object)) != (
            4,
        ):
            raise InputError(
                "seasonal_order must be four whole numbers (P, D, Q, s), such as (0, 1, 1, 12), "
                f"not {given!r}."
            )
        p, d, q, period = given
        p = whole(p, "The seasonal AR order P", 0, MAX_P)
        d = whole(d, "The order of seasonal differencing D", 0, 2)
        q = whole(q, "The seasonal MA order Q", 0, MAX_Q)
        if p == d == q == 0:
            return None
        order = cls(p, d, q, whole(period, "The seasonal period s", 2, MAX_PERIOD))
        whole(max(p, q) * order.period, "The seasonal order times its period", 0, MAX_MULTIPLIED_OUT)
        return order


def checked_order(p: Any, q: Any) -> Order:
    """Within the limits."""
    return whole(p, "The AR order p", 0, MAX_P), whole(q, "The MA order q", 0, MAX_Q)


def specification_of(order: Order, seasonal: SeasonalOrder | None) -> Specification:
    """The model of these orders."""
    if seasonal is None or seasonal.p == seasonal.q == 0:
        return Arma(*order)
    return SeasonalArma(*order, seasonal.p, seasonal.q, seasonal.period)


def parsimony(p: int, q: int) -> float:
    """The default prior weight. Each pair of roots that could cancel costs a further factor e."""
    return float((1 + p + q) ** -2.0 * np.exp(-min(p, q)))


def share_kept(specification: Specification, dof: int) -> float:
    """Of a default order's prior weight. The rest goes to the flexible family.

    An order with two roots or more on each side can mimic many a spectrum closely enough to win, but not
    within its own narrow bands. The longer the series, the less often such an order is the truth.
    """
    if min(specification.order) < 2:
        return 1.0
    return float(np.clip((DOUBTED_FROM / dof) ** DOUBT_POWER, MIN_SHARE_KEPT, 1))


def accepts(prior: Prior, specification: Specification) -> bool:
    """Whether the prior has a density for this model."""
    try:
        forms_of(specification, prior)
    except InputError:
        return False
    return True


def default_orders(dof: int, has_gaps: bool, prior: Prior) -> list[Order]:
    """As many as the series can support."""
    longest = int(min(10 * np.log10(dof), dof / DOF_PER_LAG, MAX_AUTOREGRESSION))
    sides = range(MAX_MIXED_ORDER + 1)
    orders = {(p, q) for p in sides for q in sides if DOF_PER_PARAMETER * (p + q + 1) <= dof}
    if sizes := [size for below, size in MAX_MIXED_SIZES.items() if dof < below]:
        orders = {(p, q) for p, q in orders if p + q <= min(sizes) and (p == 0 or q <= MAX_MA_BESIDE_AR)}
    if has_gaps:
        # An MA root near the unit circle, as these orders have, calls for the Kalman filter.
        orders = {(p, q) for p, q in orders if p == 0 or q <= MAX_MA_BESIDE_AR}
    orders |= {(p, 0) for p in range(longest + 1)}
    return [order for order in sorted(orders) if accepts(prior, Arma(*order))]


def prior_over(orders: Iterable[Order], order_prior: OrderPrior) -> dict[Order, float]:
    """Normalised prior probabilities, without the orders that have none."""
    rule = parsimony if order_prior is None else order_prior
    try:
        orders = sorted({checked_order(*order) for order in orders})
        weights = np.array([rule.get(o, 0) if isinstance(rule, Mapping) else rule(*o) for o in orders], float)
    except TypeError as error:
        raise InputError(
            "candidates must be pairs (p, q), and order_prior a function of p and q or a dict of weights: "
            f"{error}"
        ) from None
    if not (np.all(np.isfinite(weights) & (weights >= 0)) and weights.sum() > 0):
        raise InputError("The candidate orders need finite prior weights, none negative and not all zero.")
    return {
        order: weight / weights.sum() for order, weight in zip(orders, weights, strict=True) if weight > 0
    }


def seasonal_candidates(
    ordinary: dict[Order, float], period: float | None, dof: int, prior: Prior
) -> dict[Specification, float]:
    """Seasonal factors beside the lower ``ordinary`` orders, with normalised weights. Empty if none suits."""
    if period is None or period % 1 or period > MAX_WEIGHED_PERIOD or dof < (MIN_CYCLES - 1) * period:
        return {}
    largest = min(dof // DOF_PER_PARAMETER - 1, SEASONAL_SIZE_IF_SHORT + dof // DOF_PER_FURTHER_PARAMETER)
    weights: dict[Specification, float] = {}
    for order in ORDERS_BESIDE_SEASONAL:
        for seasonal in SEASONAL_ORDERS:
            model = SeasonalArma(*order, *seasonal, int(period))
            if order in ordinary and accepts(prior, model) and model.size <= largest:
                weights[model] = ordinary[order]
    return {model: weight / sum(weights.values()) for model, weight in weights.items()}
