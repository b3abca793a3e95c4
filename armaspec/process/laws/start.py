"""What differencing removes from a series has a flat prior, so the first observed points only fix it."""

from dataclasses import dataclass

import numpy as np

from armaspec.process.differencing import Differencing
from armaspec.types import Array

# The basis holds ratios of small whole numbers, so a value this much smaller than its terms is a zero.
CANCELLED = 1e-10


def continued(levels: Array, differences: Array, differencing: Differencing) -> Array:
    """The values that follow ``levels`` and have these differences. Time is the last axis."""
    degree = differencing.degree
    recent = levels[..., levels.shape[-1] - degree :]
    opening = differencing.apply(np.concatenate([np.zeros_like(recent), recent], axis=-1))
    return differencing.undo(np.concatenate([opening, differences], axis=-1))[..., degree:]


def removed_around(differencing: Differencing, origin: int, length: int) -> Array:
    """Rows that span what differencing removes, and are the identity matrix from time ``origin`` on."""
    degree = differencing.degree
    identity = np.eye(degree)
    after = continued(identity, np.zeros((degree, max(0, length - origin - degree))), differencing)
    before = continued(identity[:, ::-1], np.zeros((degree, origin)), differencing)
    return np.hstack([before[:, ::-1], identity, after])[:, :length]


@dataclass(frozen=True, eq=False)
class FlatStart:
    """A basis of what differencing removes, in which each row is fixed by one observation, its anchor.

    Attributes
    ----------
    basis
        Of shape (degree, time). A row is 1 at its anchor, and 0 at the other anchors and at all earlier
        observations.
    anchors
        The time of each row's anchor, or the length for a row that no observation fixes.
    """

    basis: Array
    anchors: Array

    @classmethod
    def of(cls, seen: Array, differencing: Differencing) -> "FlatStart":
        """For a mask of the observed times, by Gauss-Jordan elimination."""
        if differencing.degree == 0:
            return cls(np.zeros((0, len(seen))), np.zeros(0, int))
        basis = removed_around(differencing, int(seen.argmax()), len(seen))
        anchors = np.full(len(basis), len(seen))
        first_felt = np.array([first_true(seen & (row != 0)) for row in basis], dtype=int)
        while first_felt.min(initial=len(seen)) < len(seen):
            chosen = first_felt.argmin()
            time = anchors[chosen] = first_felt[chosen]
            first_felt[chosen] = len(seen)
            basis[chosen] /= basis[chosen, time]
            for other in set(np.flatnonzero(basis[:, time])) - {chosen}:
                left = basis[other] - basis[other, time] * basis[chosen]
                basis[other] = np.where(np.abs(left) > CANCELLED * np.abs(basis[other]), left, 0)
                if anchors[other] == len(seen):
                    first_felt[other] = first_true(seen & (basis[other] != 0))
        return cls(np.ascontiguousarray(basis), anchors)

    @property
    def open_given_past(self) -> Array:
        """A mask of the times at which earlier observations leave the level open."""
        return ((self.basis != 0) & (self.anchors[:, None] >= np.arange(self.basis.shape[1]))).any(axis=0)

    @property
    def always_open(self) -> Array:
        """A mask of the times at which all the observations leave the level open."""
        return (self.basis[self.anchors == self.basis.shape[1]] != 0).any(axis=0)

    def open_given_others(self, seen: Array) -> Array:
        """A mask of the anchors that no other observation could stand in for."""
        alone = self.basis[np.count_nonzero(self.basis[:, seen], axis=1) == 1]
        return seen & (alone != 0).any(axis=0)

    def through_anchors(self, series: Array) -> Array:
        """The series without differences that agrees with each row of ``series`` at the anchors."""
        fixed = self.anchors < self.basis.shape[1]
        return series[:, self.anchors[fixed]] @ self.basis[fixed]


def first_true(mask: Array) -> int:
    """The length, if there is none."""
    return int(mask.argmax()) if mask.any() else len(mask)
