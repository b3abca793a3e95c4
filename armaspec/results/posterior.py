"""A fit's tree, read back as plain arrays with one row for each draw."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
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
from armaspec.results.pooling import typical_coefficients
from armaspec.results.tree import FEW_OWN, SAMPLE_DIMS, one_sided_density
from armaspec.series import Observations, TimeAxis
from armaspec.series.mean import MeanModel
from armaspec.types import Array, Seed
from armaspec.validation import generator

VARYING_MEAN = "varying_mean"
# The median of this many draws adds 0.3% to the posterior variance of a segment's coefficient.
TYPICAL_DRAWS = 500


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
    exog = np.empty((len(values), 0))
    names: tuple[str, ...] = ()
    if "constant_data" in tree.children:
        table = tree["constant_data"].to_dataset()["exog"]
        exog = table.values
        names = tuple(table["column"].values.tolist())
    return Observations(values, tree.attrs["name"], axis, exog, names, axis.segment_starts)


def read_orders(tree: xr.DataTree) -> pd.DataFrame | None:
    """The table of candidates, or None for a fixed order."""
    if "orders" not in tree.children:
        return None
    return tree["orders"].to_dataset().to_dataframe().reset_index(drop=True)


def read_rows(tree: xr.DataTree, group: str, name: str) -> Array:
    """A variable of shape (draw, column), without columns if the model lacks it."""
    count = tree["posterior"].variables["sigma"].size
    variables = tree[group].variables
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

    @property
    def is_segmented(self) -> bool:
        """Whether the series is several independent segments, end to end."""
        return len(self.observations.segment_starts) > 1

    def segment(self, number: int) -> "Posterior":
        """The same draws, as the posterior of one segment alone: an ordinary series with its own `beta`."""
        return OneSegment(self.tree, self, number) if self.is_segmented else self

    @property
    def few_own(self) -> Array | None:
        """As in a `Component`."""
        if FEW_OWN not in self.tree.children:
            return None
        return np.hstack([self.shared_beta, self.own_beta.reshape(len(self.own_beta), -1)])

    @cached_property
    def shared_beta(self) -> Array:
        """Of segments: the coefficients of the user's regressors, for each row of `own_beta`."""
        if FEW_OWN not in self.tree.children:
            return self.rows("posterior", "beta")
        group = self.tree[FEW_OWN]
        return np.asarray(group["beta"]) if "beta" in group.data_vars else np.empty((len(self.own_beta), 0))

    @cached_property
    def own_beta(self) -> Array:
        """Of segments: (row, segment, term), in the order of ``mean_model.names(())``.

        It is NaN where a segment has too few points to determine it. `own_rows` gives each draw's row.
        """
        if FEW_OWN in self.tree.children:
            return np.asarray(self.tree[FEW_OWN]["coefficient"])
        shape = (len(self), len(self.observations.segment_starts))
        parts = [self.rows("posterior", name) for name in ("mean", "segment_beta")]
        return np.concatenate([part.reshape(*shape, part.shape[1] // shape[1]) for part in parts], axis=-1)

    @cached_property
    def own_rows(self) -> Array:
        """The draws take the rows of `own_beta` in turn. Only very many segments have fewer rows."""
        return np.arange(len(self)) % len(self.own_beta)

    def with_shared(self, own: Array, shared: Array | None = None) -> Array:
        """Of segments: (draw, term) own coefficients and the shared ones, in the order of `beta`."""
        means = int(self.mean_model.has_mean)
        shared = self.shared_beta if shared is None else shared
        return np.hstack([own[:, :means], shared, own[:, means:]])

    @cached_property
    def beta(self) -> Array:
        """Of shape (draw, regressor), in the order of `regressor_names`.

        For segments it sums up their own coefficients, as `typical_coefficients` says, and is no segment's
        mean: for that use `less_mean`, `segment` or `diagnostics.window.Window.mean`.
        """
        if not self.is_segmented:
            return read_beta(self.tree)
        counts = np.add.reduceat(self.seen, self.observations.segment_starts, dtype=float)
        return self.with_shared(typical_coefficients(self.own_beta, counts, self.mean_model))[self.own_rows]

    @property
    def flat_beta(self) -> Array:
        """All coefficients, as a `Component` holds them."""
        if not self.is_segmented:
            return self.beta
        own = [self.own_beta.reshape(len(self), -1)] if FEW_OWN not in self.tree.children else []
        return np.hstack([self.rows("posterior", "beta"), *own])

    def less_mean(self, *, keep_lines: bool = False) -> Array:
        """The series less its typical mean, which is each segment's own. Not differenced, and NaN at gaps."""
        observations = self.observations
        mean_model = replace(self.mean_model, lines=()) if keep_lines else self.mean_model
        if self.is_segmented:
            thinned = slice(None, None, max(1, len(self.own_beta) // TYPICAL_DRAWS))
            own = np.nan_to_num(np.median(self.own_beta[thinned], axis=0))
            # The best fit of a sinusoid to every segment would leave a dip in the spectrum. A draw does not.
            waves = [name.startswith(("season", "line")) for name in self.mean_model.names(())]
            own[:, waves] = np.nan_to_num(self.own_beta[0][:, waves])
            typical = list(
                self.with_shared(own, np.tile(np.median(self.shared_beta[thinned], axis=0), (len(own), 1)))
            )
        else:
            typical = [np.median(self.beta, axis=0)]
        left = observations.values.copy()
        for segment, coefficients in zip(observations.segments, typical, strict=True):
            exog = observations.exog[segment]
            for regressor, coefficient in zip(
                mean_model.regressors(exog, len(exog)), coefficients, strict=False
            ):
                left[segment] -= coefficient * regressor
        if self.varying_mean is not None:
            left -= self.varying_mean[:, : len(left)].mean(axis=0)
        return left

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
        return self._of_tree(self.tree.isel(draw=kept, missing_dims="ignore"))

    def _of_tree(self, tree: xr.DataTree) -> "Posterior":
        return Posterior(tree)

    def labelled(self, values: Array, **coordinates: Any) -> xr.DataArray:
        """Rows of draws, with their chain and draw restored. ``coordinates`` label the other axes."""
        labels = {dim: self.tree["posterior"].variables[dim].values for dim in SAMPLE_DIMS} | coordinates
        return xr.DataArray(values.reshape(*self.shape, *values.shape[1:]), labels, tuple(labels))

    def generator(self, purpose: Stream, seed: Seed = None) -> np.random.Generator:
        """Without a seed, a stream of the fit's own, so that a saved fit gives the same results."""
        return generator([self.settings["seed"], int(purpose)] if seed is None else seed)


@dataclass(frozen=True, eq=False)
class OneSegment(Posterior):
    """A view of the ``whole``. Coefficients that the segment does not determine count as 0."""

    whole: Posterior
    number: int

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.whole.settings

    @cached_property
    def sigma(self) -> Array:
        return self.whole.sigma

    @cached_property
    def parts(self) -> list[Part]:
        return self.whole.parts

    @cached_property
    def processes(self) -> Processes:
        return self.whole.processes

    @cached_property
    def observations(self) -> Observations:
        return self.whole.observations.segment(self.number)

    @cached_property
    def beta(self) -> Array:
        return self.whole.with_shared(np.nan_to_num(self.whole.own_beta[:, self.number]))[self.whole.own_rows]

    def _of_tree(self, tree: xr.DataTree) -> Posterior:
        return Posterior(tree).segment(self.number)
