"""A model's parameters under a prior: the arrays that the kernels take, and the charts in NumPy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armaspec.priors import Form, Prior
from armaspec.priors.density import forms_of
from armaspec.process.families import Specification
from armaspec.process.kernels.leading import divide_rows_by_local
from armaspec.process.kernels.parameters import constrain_rows
from armaspec.process.kernels.resultants import log_resultants
from armaspec.process.local import layout_arrays, local_layout, tables_of
from armaspec.process.polynomials import to_coefficients
from armaspec.process.warp import slow_warp_in_main
from armaspec.types import Array, Matrix, Vector

# Keeps artanh finite.
MAX_TANH = 1 - 1e-15


@dataclass(frozen=True, eq=False)
class Parameters:
    """``observed`` counts the data, for a prior that needs a bound. The charts are those of `constrain`."""

    specification: Specification
    prior: Prior
    observed: int
    by_coefficients: bool = False

    @property
    def coefficient_count(self) -> int:
        """How many of the free parameters are coefficients: none, or the first AR polynomial's order."""
        return self.specification.pairs[0].p if self.by_coefficients else 0

    @cached_property
    def forms(self) -> list[Form]:
        """The prior of each pair."""
        return forms_of(self.specification, self.prior)

    @cached_property
    def lower_bounds(self) -> Vector:
        """Of the partial autocorrelations."""
        if self.specification.own_prior is not None:
            return np.full(self.specification.size, -1.0)
        bounds = [self.prior.lower_bounds(pair.p, pair.q, self.observed) for pair in self.specification.pairs]
        return np.concatenate(bounds, dtype=float)

    @cached_property
    def arrays(self) -> dict[str, Array]:
        """By the names of the kernels' arguments."""
        layout = layout_of(self.specification) | local_arrays(self.specification)
        return layout | {
            "lower_bounds": self.lower_bounds,
            "coefficient_count": np.array(self.coefficient_count, dtype=np.int64),
            "upper_powers": np.concatenate([form.upper for form in self.forms], dtype=float),
            "lower_powers": np.concatenate([form.lower for form in self.forms], dtype=float),
            "wall_powers": np.array([form.wall for form in self.forms], dtype=float),
            "cross_powers": np.array([form.cross for form in self.forms], dtype=float),
        }

    def pacf(self, free: Array) -> Array:
        """For ``free`` of shape (..., size)."""
        rows = np.array(free, dtype=float, order="C").reshape(int(np.prod(free.shape[:-1])), free.shape[-1])
        if self.specification.local_factors and self.by_coefficients:
            tables = tables_of(self.specification)
            rows = divide_rows_by_local(rows, local_layout(self.specification), tables.nodes, tables.to_head)
        return constrain_rows(rows, self.lower_bounds, self.coefficient_count).reshape(free.shape)

    def free(self, pacf: Array) -> Array:
        """The inverse of `pacf`, in the usual chart."""
        lower = self.lower_bounds
        return np.arctanh(np.clip((2 * pacf - (1 + lower)) / (1 - lower), -MAX_TANH, MAX_TANH))

    @cached_property
    def has_wall(self) -> bool:
        """Whether the prior vanishes where an AR and an MA root cancel."""
        return any(form.wall > 0 and not form.factorises for form in self.forms)

    def log_wall(self, pacf: Matrix) -> Vector:
        """The least log W over the pairs, for each row: −inf where roots cancel, and at most 0."""
        lowest = np.zeros(len(pacf))
        for pair, own in self.specification.split(pacf):
            if pair.p and pair.q:
                ar, ma = to_coefficients(own, pair.p)
                logs = log_resultants(np.ascontiguousarray(ar), np.ascontiguousarray(-ma))
                lowest = np.minimum(lowest, logs.distance - logs.cross)
        return lowest


def local_arrays(specification: Specification) -> dict[str, Array]:
    """What the chart and the prior need to know of local factors, if there are any."""
    if not specification.local_factors:
        return {}
    tables = tables_of(specification)
    return layout_arrays(specification) | {
        "nodes": tables.nodes,
        "to_head": tables.to_head,
        "main_order": np.array(specification.pairs[0].p, dtype=np.int64),
        "relative_warp": np.array(slow_warp_in_main(specification)),
    }


def layout_of(specification: Specification) -> dict[str, Array]:
    """Where each polynomial's partial autocorrelations stand, and its stride."""
    ar_orders, ma_orders, strides = np.array(
        [(pair.p, pair.q, pair.stride) for pair in specification.pairs], dtype=np.int64
    ).T.copy()
    ar_starts = np.cumsum(ar_orders + ma_orders) - ar_orders - ma_orders
    return {
        "ar_starts": ar_starts,
        "ar_orders": ar_orders,
        "ma_starts": ar_starts + ar_orders,
        "ma_orders": ma_orders,
        "strides": strides,
    }
