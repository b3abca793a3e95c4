"""Trees of format 1, which held ARMA orders alone, rewritten in the present format."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.process.differencing import Differencing
from armaspec.process.families import Arma
from armaspec.results.components import Component, convergence_from
from armaspec.results.posterior import joined_pacf, read_beta, read_observations, read_orders, read_rows
from armaspec.results.tree import arranged_tree
from armaspec.series.mean import MeanModel


def from_version_1(old: xr.DataTree) -> xr.DataTree:
    """The same draws in the same places. Raises KeyError or ValueError if the tree is not whole."""
    settings = json.loads(old.attrs["settings"])
    structure = settings.pop("structure")
    mean_model = MeanModel(Differencing(structure.pop("d")), **structure)
    orders = read_orders(old)
    sigma = read_rows(old, "posterior", "sigma").ravel()
    beta = read_beta(old)
    stored = {name: read_rows(old, "partial_autocorrelations", name) for name in ("ar", "ma")}
    statistics = {str(name): values.values.ravel() for name, values in old["sample_stats"].data_vars.items()}
    p_of_draw = statistics.pop("p")
    q_of_draw = statistics.pop("q")

    components = []
    owners = np.full(len(sigma), -1)
    for index, record in enumerate(settings.pop("convergence")):
        specification = Arma(record["p"], record["q"])
        members = np.flatnonzero((p_of_draw == specification.p) & (q_of_draw == specification.q))
        owners[members] = index
        component = Component(
            specification=specification,
            weight=weight_of(record, orders),
            pacf=joined_pacf(specification, stored, members),
            sigma=sigma[members],
            beta=beta[members],
            statistics={name: values[members] for name, values in statistics.items()},
            convergence=convergence_from(record),
            ma_bound=record["ma_bound"],
        )
        components.append(component)
    if (owners < 0).any():
        raise ValueError("some draws are of an order that was not sampled")

    tree = arranged_tree(
        components,
        owners.reshape(old["posterior/sigma"].shape),
        read_observations(old),
        mean_model,
        settings | {"seasonal_order": None, "transform": None},
        None if orders is None else with_families(orders),
    )
    tree.attrs["versions"] = old.attrs["versions"]
    check_coefficients(old, tree)
    return tree


def weight_of(record: dict[str, Any], orders: pd.DataFrame | None) -> float:
    """An order's share among those that were sampled."""
    if orders is None:
        return 1.0
    sampled = orders[orders.sampled].set_index(["p", "q"]).probability
    return float(sampled[record["p"], record["q"]] / sampled.sum())


def with_families(orders: pd.DataFrame) -> pd.DataFrame:
    """With the columns that format 2 added."""
    labels = [Arma(p, q).label for p, q in zip(orders.p, orders.q, strict=True)]
    return orders.assign(family=Arma.family, label=labels, seasonal_p=0, seasonal_q=0)


def check_coefficients(old: xr.DataTree, new: xr.DataTree) -> None:
    """Format 1 had no checksums, but it held the coefficients twice, and no draw of β is exactly 0."""
    for name in ("ar", "ma"):
        if not np.allclose(read_rows(old, "posterior", name), read_rows(new, "posterior", name)):
            raise ValueError(f"its draws of {name} contradict their partial autocorrelations")
    if not read_beta(old).all():
        raise ValueError("some draws of its mean are blank")
