"""Segments in groups of one layout, and the products that a likelihood needs of them.

A segment's *own* regressors, such as its mean, have coefficients that no other segment has. Its *shared*
columns are the other regressors and, last, the series. Γ is the inverse of its covariance at σ = 1.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armaspec.process.differencing import Differencing
from armaspec.types import Array, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Group:
    """Differenced segments that have the same length, gaps and own regressors.

    Attributes
    ----------
    own
        Of shape (regressor, time). One that so few points cannot determine is a row of zeros.
    shared
        Of shape (member, column, time).
    gaps
        Their positions before differencing. The columns hold fillers there.
    count
        The number of segments that the members stand for.
    """

    own: Matrix
    shared: Array
    gaps: Array
    count: int

    @property
    def length(self) -> int:
        """After differencing."""
        return self.shared.shape[2]

    def compressed(self) -> "Group":
        """With no more members than a member has values. A rotation of them keeps every sum of products."""
        members, columns, length = self.shared.shape
        if members <= columns * length:
            return self
        rotated = np.linalg.qr(self.shared.reshape(members, -1), mode="r")
        return replace(self, shared=np.ascontiguousarray(rotated).reshape(-1, columns, length))

    def columns(self) -> Array:
        """Each member's own and shared columns, of shape (member, column, time)."""
        own = np.broadcast_to(self.own, (len(self.shared), *self.own.shape))
        return np.concatenate([own, self.shared], axis=1)

    def rows(self) -> Matrix:
        """The own regressors, and then each member's shared columns."""
        return np.vstack([self.own, self.shared.reshape(-1, self.length)])

    def gap_regressors(self, differencing: Differencing) -> Matrix:
        """One for each gap. With a flat prior it takes that value out of the likelihood."""
        units = np.arange(self.length + differencing.degree) == self.gaps[:, None]
        return differencing.apply(1.0 * units)

    def levels(self, differencing: Differencing) -> Array:
        """`columns` for the Kalman filter: undifferenced, after a regressor for each first value."""
        degree = differencing.degree
        columns = np.pad(self.columns(), [(0, 0), (degree, 0), (degree, 0)])
        columns[:, :degree, :degree] = np.eye(degree)
        levels = differencing.undo(columns)
        levels[:, -1, self.gaps] = np.nan
        return levels


class Products(NamedTuple):
    """For a batch of draws. Members are numbered group after group.

    Attributes
    ----------
    log_det
        Of shape (draw, group): log|Σ| of one segment's observed values.
    own, crossed, shared
        Products under Γ, of shapes (draw, group, own, own), (draw, member, own, shared) and
        (draw, shared, shared). The last is summed over all members.
    """

    log_det: Matrix
    own: Array
    crossed: Array
    shared: Array

    @classmethod
    def zeros(cls, draws: int, groups: list[Group]) -> "Products":
        """To be added to."""
        own = len(groups[0].own)
        shared = groups[0].shared.shape[1]
        return cls(
            np.zeros((draws, len(groups))),
            np.zeros((draws, len(groups), own, own)),
            np.zeros((draws, member_bounds(groups)[-1], own, shared)),
            np.zeros((draws, shared, shared)),
        )


def member_bounds(groups: list[Group]) -> Vector:
    """The number of each group's first member, and then the number of members."""
    return np.cumsum([0, *(len(group.shared) for group in groups)])
