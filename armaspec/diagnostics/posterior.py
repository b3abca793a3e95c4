"""A fit's tree, read back as plain arrays with one row for each draw."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.models.tree import SAMPLE_DIMS
from armaspec.process.arma import unit_density
from armaspec.process.polynomials import inverse_roots
from armaspec.series import Observations, TimeAxis
from armaspec.series.regression import Structure
from armaspec.types import Array
from armaspec.validation import generator


@dataclass(frozen=True, eq=False)
class Posterior:
    """In an average over orders, the coefficients beyond a draw's own order are 0."""

    tree: xr.DataTree

    @cached_property
    def settings(self) -> dict[str, Any]:
        return json.loads(self.tree.attrs["settings"])

    @cached_property
    def structure(self) -> Structure:
        return Structure(**self.settings["structure"])

    @cached_property
    def axis(self) -> TimeAxis:
        return TimeAxis.from_json(self.tree.attrs["time_axis"])

    @cached_property
    def observations(self) -> Observations:
        values = np.asarray(self.tree["observed_data/y"])
        exog, names = np.empty((len(values), 0)), []
        if "constant_data" in self.tree.children:
            table = self.tree["constant_data"].to_dataset()["exog"]
            exog, names = table.values, table["column"].values.tolist()
        return Observations(values, self.tree.attrs["name"], self.axis, exog, tuple(names))

    @cached_property
    def observed(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.observations.values)))

    @property
    def orders(self) -> pd.DataFrame | None:
        if "orders" not in self.tree.children:
            return None
        return self.tree["orders"].to_dataset().to_dataframe().reset_index(drop=True)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return self.tree["posterior"]["sigma"].shape

    def rows(self, group: str, name: str) -> Array:
        """A variable as a matrix, which has no columns if the model lacks it."""
        variables, count = self.tree[group].data_vars, self.shape[0] * self.shape[1]
        return variables[name].values.reshape(count, -1) if name in variables else np.empty((count, 0))

    @cached_property
    def ar(self) -> Array:
        return self.rows("posterior", "ar")

    @cached_property
    def ma(self) -> Array:
        return self.rows("posterior", "ma")

    @cached_property
    def sigma(self) -> Array:
        return self.rows("posterior", "sigma")[:, 0]

    @cached_property
    def beta(self) -> Array:
        """With the mean first, as `Structure.fill` orders the regressors."""
        return np.hstack([self.rows("posterior", "mean"), self.rows("posterior", "beta")])

    @cached_property
    def pacf(self) -> Array:
        return np.hstack([self.rows("partial_autocorrelations", name) for name in ("ar", "ma")])

    @cached_property
    def draw_orders(self) -> Array:
        return np.hstack([self.rows("sample_stats", name) for name in "pq"])

    @cached_property
    def roots(self) -> Array:
        """Inverse roots: those of the AR polynomial, then those of the MA polynomial."""
        roots, widest = np.zeros(self.pacf.shape, complex), self.ar.shape[1]
        for p, q, members, _ in self.by_order():
            roots[members, :p] = inverse_roots(self.ar[members, :p])
            roots[members, widest : widest + q] = inverse_roots(-self.ma[members, :q])
        return roots

    def by_order(self) -> Iterator[tuple[int, int, Array, Array]]:
        """For each order: p, q, the indexes of its draws, and their partial autocorrelations."""
        widest = self.ar.shape[1]
        for p, q in np.unique(self.draw_orders, axis=0).tolist():
            members = np.flatnonzero((self.draw_orders == (p, q)).all(axis=1))
            yield p, q, members, np.ascontiguousarray(self.pacf[members][:, np.r_[:p, widest : widest + q]])

    def each(self) -> Iterator[tuple[int, Array, int]]:
        """For each draw: its index, its partial autocorrelations and its p."""
        for p, _, members, pacf in self.by_order():
            for index, row in zip(members.tolist(), pacf, strict=True):
                yield index, row, p

    def density(self, omega: Array) -> Array:
        """Each draw's one-sided density per cycle per sample; frequencies take the first axis."""
        density = unit_density(self.ar, self.ma, omega)
        density *= 2 * self.sigma**2
        return density

    def thinned(self, most: int) -> "Posterior":
        """At most this many draws, evenly spaced in each chain."""
        chains, draws = self.shape
        if chains * draws <= most:
            return self
        kept = np.linspace(0, draws - 1, max(1, most // chains)).round().astype(int)
        return replace(self, tree=self.tree.isel(draw=kept, missing_dims="ignore"))

    def labelled(self, values: Array, **coordinates: Any) -> xr.DataArray:
        """Rows of draws, with their chain and draw restored."""
        own = {dim: self.tree["posterior"][dim].values for dim in SAMPLE_DIMS} | coordinates
        return xr.DataArray(values.reshape(*self.shape, *values.shape[1:]), own, tuple(own))

    def generator(self, purpose: int, seed: Any = None) -> np.random.Generator:
        """Without a seed, a stream of the fit's own, so that a saved fit gives the same results."""
        return generator([self.settings["seed"], purpose] if seed is None else seed)
