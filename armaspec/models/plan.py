"""Which models a fit samples or weighs, given the user's choice and the series."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from armaspec.errors import InputError
from armaspec.models import candidates as rules
from armaspec.models.candidates import Order, OrderPrior, SeasonalOrder
from armaspec.models.flexible import MEMORIES, Grid
from armaspec.models.likelihood import max_lags
from armaspec.models.stand_ins import can_be_filled
from armaspec.priors import Prior
from armaspec.priors.density import forms_of
from armaspec.process.families import Specification
from armaspec.process.gap_tables import GapPattern
from armaspec.series.mean import MeanModel
from armaspec.series.regression import Standardised, check_enough


class Choice(NamedTuple):
    """The user's arguments on the model. ``order`` is (p, q), "auto" or "flexible"."""

    order: Order | str
    seasonal: SeasonalOrder | None
    candidates: Iterable[Order] | None
    order_prior: OrderPrior

    @classmethod
    def checked(
        cls,
        order: Order | str,
        seasonal: SeasonalOrder | None,
        candidates: Iterable[Order] | None,
        order_prior: OrderPrior,
    ) -> "Choice":
        """Refuse what does not go together."""
        if order != "auto" and (candidates is not None or order_prior is not None):
            raise InputError('candidates and order_prior need order="auto".')
        if order == "flexible" and seasonal and (seasonal.p or seasonal.q):
            raise InputError(
                'The flexible family has no seasonal factors. Use order="auto" or a fixed order.'
            )
        if candidates is None and isinstance(order_prior, dict):
            candidates = order_prior
        return cls(
            order if isinstance(order, str) else rules.checked_order(*order),
            seasonal,
            candidates,
            order_prior,
        )

    @property
    def is_fixed(self) -> bool:
        """Whether there is one model."""
        return not isinstance(self.order, str)

    @property
    def is_open(self) -> bool:
        """Whether the user has left the models to armaspec."""
        return not self.is_fixed and self.candidates is None


class Plan(NamedTuple):
    """Models with their prior probabilities. With a ``grid``, the flexible family has the rest."""

    models: dict[Specification, float]
    grid: Grid | None


def plan_models(choice: Choice, data: Standardised, mean_model: MeanModel, prior: Prior) -> Plan:
    """Every family that is weighed starts with the same prior probability."""
    if choice.order == "flexible":
        return Plan({}, required_grid(data))
    if not isinstance(choice.order, str):
        orders = {choice.order: 1.0}
    else:
        given = (
            rules.default_orders(data.dof, len(data.gaps) > 0, prior)
            if choice.candidates is None
            else choice.candidates
        )
        given = [order for order in given if sum(order) <= data.max_order] if choice.is_open else given
        orders = rules.prior_over(given, choice.order_prior)
    families = [{rules.specification_of(order, choice.seasonal): weight for order, weight in orders.items()}]
    grid = None
    if choice.is_open and not (choice.seasonal and (choice.seasonal.p or choice.seasonal.q)):
        grid = flexible_grid(data)
        if seasonal := rules.seasonal_candidates(orders, mean_model.period, data.dof, prior):
            families.append(seasonal)
    count = len(families) + (grid is not None)
    models = {model: weight / count for family in families for model, weight in family.items()}
    if grid and choice.order_prior is None:
        models = {model: weight * rules.share_kept(model, data.dof) for model, weight in models.items()}
    for model in models:
        forms_of(model, prior)
        check_enough(data.dof, model.size, data.observed + data.differencing.degree)
    return Plan(models, grid)


def flexible_grid(data: Standardised) -> Grid | None:
    """None where the family cannot be used."""
    if (len(data.gaps) or data.max_memory < data.length) and not can_be_filled(data):
        return None
    grid = Grid(data.dof, min(data.max_memory, max_lags(data)), data.max_order)
    if len(data.gaps):
        pattern = GapPattern(data.columns, data.gaps, data.differencing, warp=0.0)
        grid = replace(grid, gap_seconds=tuple(map(pattern.factoring_seconds, MEMORIES.tolist())))
    return grid if grid.places else None


def required_grid(data: Standardised) -> Grid:
    """Or the reason why there is none."""
    if grid := flexible_grid(data):
        return grid
    cause = "has too many gaps for its length" if len(data.gaps) else "is too short"
    raise InputError(
        f'The series {cause} for the flexible family. Use order="auto", which then leaves it out.'
    )
