"""A fit's tree, read back as plain arrays with one row for each draw."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.process.batch import Processes, mixed, processes_of
from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.results.components import Description, from_settings, stored_sizes
from armaspec.results.tree import SAMPLE_DIMS, one_sided_density
from armaspec.series import Observations, TimeAxis
from armaspec.series.mean import MeanModel
from armaspec.types import Array, Seed
from armaspec.validation import generator

VARYING_MEAN = "varying_mean"


class Stream(IntEnum):
    """What a fit draws random numbers for. Each purpose has a stream of its own."""

    IMPUTE = 1
    PREDICTIVE = 2
    PRIOR = 3
    CHECKS = 4
    FORECAST = 5
    SELECT = 6


class Part(NamedTuple):
    """The draws of one component: its number, their rows in the posterior, and their (draw, size) pacf."""

    component: int
    specification: Specification
    members: Array
    pacf: Array


def read_observations(tree: xr.DataTree) -> Observations:
    """The series and its regressors."""
    axis = TimeAxis.from_json(tree.attrs["time_axis"])
    values = np.asarray(tree["observed_data/y"])
    if "constant_data" not in tree.children:
        return Observations(values, tree.attrs["name"], axis, np.empty((len(values), 0)), ())
    exog = tree["constant_data"].to_dataset()["exog"]
    return Observations(values, tree.attrs["name"], axis, exog.values, tuple(exog["column"].values.tolist()))


def read_orders(tree: xr.DataTree) -> pd.DataFrame | None:
    """The table of candidates, or None for a fixed order."""
    if "orders" not in tree.children:
        return None
    return tree["orders"].to_dataset().to_dataframe().reset_index(drop=True)


def read_rows(tree: xr.DataTree, group: str, name: str) -> Array:
    """A variable of shape (draw, column), without columns if the model lacks it."""
    count = tree["posterior/sigma"].size
    variables = tree[group].data_vars
    return variables[name].values.reshape(count, -1) if name in variables else np.empty((count, 0))


def read_beta(tree: xr.DataTree) -> Array:
    """Of shape (draw, regressor), in the order of `MeanModel.names`."""
    return np.hstack([read_rows(tree, "posterior", "mean"), read_rows(tree, "posterior", "beta")])


def joined_pacf(specification: Specification, stored: Mapping[str, Array], members: Array) -> Array:
    """The ``pacf`` of some rows of the matrices that are stored for each polynomial."""
    if len(members) == 0 or specification.size == 0:
        return np.empty((len(members), specification.size))
    return np.hstack([stored[name][members, :size] for name, size in stored_sizes(specification).items()])


@dataclass(frozen=True, eq=False)
class Posterior:
    """All that diagnostics read of a fit. Rows are draws, chain after chain."""

    tree: xr.DataTree

    @cached_property
    def settings(self) -> dict[str, Any]:
        """As `Fit.settings`."""
        return json.loads(self.tree.attrs["settings"])

    @property
    def versions(self) -> dict[str, str]:
        """Of the libraries that made the draws."""
        return json.loads(self.tree.attrs["versions"])

    @cached_property
    def mean_model(self) -> MeanModel:
        """The regressors and the differencing."""
        return MeanModel.from_record(self.settings["mean_model"])

    @property
    def differencing(self) -> Differencing:
        """The filter whose output the spectrum describes."""
        return self.mean_model.differencing

    @property
    def is_logarithm(self) -> bool:
        """Whether `observations` are the logarithms of the user's series."""
        return self.settings["transform"] == "log"

    @property
    def is_from_trace(self) -> bool:
        """Whether the draws are of a user's own model, whose prior is unknown."""
        return self.settings["prior"] is None

    @cached_property
    def components(self) -> list[Description]:
        """Every sampled model, whether or not it has draws here."""
        return from_settings(self.settings)

    @property
    def heaviest(self) -> Description:
        """The component of the largest weight."""
        return max(self.components, key=lambda component: component.weight)

    @property
    def converged(self) -> bool:
        """Whether every component met the standard."""
        return all(component.convergence.converged for component in self.components)

    @cached_property
    def observations(self) -> Observations:
        """The series as it was modelled, with its regressors."""
        return read_observations(self.tree)

    @property
    def axis(self) -> TimeAxis:
        """The times of the series."""
        return self.observations.axis

    @cached_property
    def seen(self) -> Array:
        """Whether the series is observed, at each time."""
        return ~np.isnan(self.observations.values)

    @cached_property
    def observed(self) -> int:
        """The number of observed values."""
        return int(np.count_nonzero(self.seen))

    @property
    def orders(self) -> pd.DataFrame | None:
        """The table of candidates, or None for a fixed order."""
        return read_orders(self.tree)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """(chains, draws)."""
        return self.tree["posterior/sigma"].shape

    def __len__(self) -> int:
        return len(self.sigma)

    def rows(self, group: str, name: str) -> Array:
        """A variable of shape (draw, column), without columns if the model lacks it."""
        return read_rows(self.tree, group, name)

    @cached_property
    def sigma(self) -> Array:
        """Of shape (draw,)."""
        return self.rows("posterior", "sigma").ravel()

    @cached_property
    def beta(self) -> Array:
        """Of shape (draw, regressor), in the order of `regressor_names`."""
        return read_beta(self.tree)

    @cached_property
    def regressor_names(self) -> list[str]:
        """The mean's first, if there is one."""
        return self.mean_model.names(self.observations.exog_names)

    @cached_property
    def varying_mean(self) -> Array | None:
        """A mean of the user's own model, of shape (draw, time). It may run past the end of the series."""
        values = self.rows("posterior", VARYING_MEAN)
        return values if values.size else None

    @cached_property
    def parts(self) -> list[Part]:
        """The draws of each component that has any."""
        owners = self.rows("sample_stats", "component").ravel()
        group = "partial_autocorrelations"
        stored = {str(name): self.rows(group, str(name)) for name in self.tree[group].data_vars}
        parts = []
        for index in np.unique(owners).tolist():
            specification = self.components[index].specification
            members = np.flatnonzero(owners == index)
            parts.append(Part(index, specification, members, joined_pacf(specification, stored, members)))
        return parts

    @cached_property
    def processes(self) -> Processes:
        """Each draw's process, at σ = 1."""
        return mixed([(part.members, processes_of(part.specification, part.pacf)) for part in self.parts])

    def density(self, omega: Array) -> Array:
        """Each draw's density per cycle per sample, without the lines, of shape (frequency, draw)."""
        return one_sided_density(self.processes.gain(omega), self.sigma, fs=1.0)

    def thinned(self, max_draws: int) -> "Posterior":
        """At most this many draws, or one for each chain, evenly spaced in each chain."""
        chains, draws = self.shape
        if chains * draws <= max_draws:
            return self
        kept = np.linspace(0, draws - 1, max(1, max_draws // chains)).round().astype(int)
        return Posterior(self.tree.isel(draw=kept, missing_dims="ignore"))

    def labelled(self, values: Array, **coordinates: Any) -> xr.DataArray:
        """Rows of draws, with their chain and draw restored. ``coordinates`` label the other axes."""
        labels = {dim: self.tree["posterior"][dim].values for dim in SAMPLE_DIMS} | coordinates
        return xr.DataArray(values.reshape(*self.shape, *values.shape[1:]), labels, tuple(labels))

    def generator(self, purpose: Stream, seed: Seed = None) -> np.random.Generator:
        """Without a seed, a stream of the fit's own, so that a saved fit gives the same results."""
        return generator([self.settings["seed"], int(purpose)] if seed is None else seed)
