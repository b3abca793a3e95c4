"""The posterior of the parameters that users read."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.diagnostics.lines import first_line_column
from armaspec.diagnostics.quantiles import central_interval
from armaspec.diagnostics.seasons import season_columns
from armaspec.diagnostics.tails import few_draws_carry, reaches_unit_root
from armaspec.process.families import Specification
from armaspec.results.posterior import Part, Posterior
from armaspec.types import Array


class Order(NamedTuple):
    """The components that share a label: one of their models, and all their draws."""

    specification: Specification
    parts: list[Part]

    @property
    def members(self) -> Array:
        """The rows of its draws."""
        return np.concatenate([part.members for part in self.parts])


def leading_order(posterior: Posterior) -> Order:
    """The order with the most draws."""
    orders: dict[str, Order] = {}
    for part in posterior.parts:
        orders.setdefault(part.specification.label, Order(part.specification, [])).parts.append(part)
    return max(orders.values(), key=lambda order: len(order.members))


def summary_table(draws: dict[str, Array], prob: float) -> pd.DataFrame:
    """A row of mean, sd, median, lower and upper for each name."""
    values = np.column_stack(list(draws.values()))
    moments = {"mean": values.mean(axis=0), "sd": values.std(axis=0)}
    return pd.DataFrame(moments | central_interval(values, prob)._asdict(), list(draws))


def unbounded_table(draws: dict[str, Array], prob: float) -> pd.DataFrame:
    """Like `summary_table`, with NaN for a moment that is infinite or that a few draws carry."""
    table = summary_table(draws, prob)
    distances = np.abs(np.array(list(draws.values())) - table[["median"]].to_numpy())
    no_mean = few_draws_carry(distances)
    table.loc[no_mean, "mean"] = np.nan
    table.loc[no_mean | few_draws_carry(distances**2), "sd"] = np.nan
    return table


def parameter_table(posterior: Posterior, prob: float, effects: dict[str, Array]) -> pd.DataFrame:
    """The parameters of the leading order, with the draws of seasonal ``effects`` and without the lines."""
    order = leading_order(posterior)
    members = order.members
    bounded: dict[str, Array] = {}
    for name, values in order.specification.coefficients(order.parts[0].pacf).items():
        bounded |= {f"{name}[{lag}]": column for lag, column in enumerate(values.T, 1)}
    bounded["sigma"] = posterior.sigma[members]
    table = summary_table(bounded, prob)

    regression = {}
    for column in np.setdiff1d(range(first_line_column(posterior)), season_columns(posterior)).astype(int):
        is_mean = posterior.mean_model.has_mean and column == 0
        name = "mean" if is_mean else f"beta[{posterior.regressor_names[column]}]"
        regression[name] = posterior.beta[members, column]
    regression |= {name: draws[members] for name, draws in effects.items()}
    if regression:
        table = pd.concat([table, unbounded_table(regression, prob)])
    if "mean" in regression and reaches_unit_root(posterior):
        table.loc["mean", ["mean", "sd"]] = np.nan
    return table
