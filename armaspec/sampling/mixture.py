"""A mixture of Student-t densities, which can be drawn from, evaluated and refitted."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import NamedTuple

import numpy as np

from armaspec.sampling.tuning import TUNING
from armaspec.types import Array, Matrix, Vector

# Tails heavy enough to cover a skewed mode, and light enough to waste few draws.
TAIL_DOF = 6.0
# In many dimensions such tails would waste nearly all, so there each dimension adds so many degrees.
DOF_PER_DIMENSION = 4.0
# Points × components × dimensions at a time, which keeps the work in the processor's cache.
BLOCK_VALUES = 2**18
# Of a component's variances, relative to its largest.
MIN_VARIANCE_RATIO = 1e-14
# exp of anything lower is subnormal, and slow.
MIN_EXPONENT = -700.0


class Terms(NamedTuple):
    """On (point, component): its part of the density, relative to the highest peak, and 1 + distance²/dof."""

    parts: Matrix
    stretch: Matrix


@dataclass(frozen=True, eq=False)
class Mixture:
    """Component k has the scale matrix ``bases[k] @ bases[k].T``."""

    shares: Vector
    centres: Matrix
    bases: Array

    @property
    def size(self) -> int:
        """The number of dimensions."""
        return self.centres.shape[1]

    @property
    def dof(self) -> float:
        """The components' degrees of freedom."""
        return TAIL_DOF if self.size <= TUNING.mixture_reach else DOF_PER_DIMENSION * self.size

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        """With the components of ``other``, which get this share."""
        return Mixture(
            np.concatenate([(1 - share) * self.shares, share * other.shares]),
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.bases, other.bases]),
        )

    def heaviest(self, count: int) -> "Mixture":
        """With at most this many components."""
        kept = np.argsort(-self.shares, kind="stable")[:count]
        return Mixture(self.shares[kept] / self.shares[kept].sum(), self.centres[kept], self.bases[kept])

    def draw(self, count: int, rng: np.random.Generator) -> Matrix:
        """Independent draws, in rows."""
        counts = rng.multinomial(count, self.shares / self.shares.sum())
        noise = rng.standard_normal((count, self.size))
        noise /= np.sqrt(rng.chisquare(self.dof, (count, 1)) / self.dof)
        pieces = zip(self.centres, self.bases, np.split(noise, np.cumsum(counts)[:-1]), strict=True)
        return np.concatenate([centre + z @ basis.T for centre, basis, z in pieces])[rng.permutation(count)]

    def offer(self, points: Matrix, rng: np.random.Generator) -> Matrix:
        """For the independence move: a draw for each row, wherever that is."""
        return self.draw(len(points), rng)

    def log_density(self, points: Matrix) -> Vector:
        """At each row."""
        if len(self.shares) == 1:
            # In hundreds of dimensions the density itself would underflow.
            return self._log_terms(self._stretch(points))[:, 0] + self._log_heights.max()
        rows = max(1, BLOCK_VALUES // self.centres.size)
        blocks = (points[start : start + rows] for start in range(0, len(points), rows))
        totals = np.concatenate([self._terms(block).parts.sum(axis=1) for block in blocks])
        return np.log(totals) + self._log_heights.max()

    def refitted(self, points: Matrix, weights: Vector) -> "Mixture":
        """One step of EM. Weights count effective points; the old fit counts as a few more."""
        parts, stretch = self._terms(points)
        parts *= (weights / parts.sum(axis=1))[:, None]
        counts = parts.sum(axis=0)
        inertia = 2.0 + self.size
        pull = parts / stretch * (1 + self.size / self.dof)
        origin = self.centres[0]
        points = points - origin
        old_centres = self.centres - origin
        mass = pull.sum(axis=0) + inertia
        centres = (pull.T @ points + inertia * old_centres) / mass[:, None]
        squares = (pull.T @ outer(points).reshape(len(points), -1)).reshape(-1, self.size, self.size)
        squares += inertia * (self.bases @ self.bases.mT + outer(old_centres))
        scales = (squares - mass[:, None, None] * outer(centres)) / (counts + inertia)[:, None, None]
        variances, axes = np.linalg.eigh(scales)
        bases = axes * np.sqrt(np.maximum(variances, MIN_VARIANCE_RATIO * variances[:, -1:]))[:, None, :]
        return Mixture((counts + 0.5) / (counts + 0.5).sum(), centres + origin, bases)

    @cached_property
    def _log_heights(self) -> Vector:
        constant = lgamma((self.dof + self.size) / 2) - lgamma(self.dof / 2)
        constant -= self.size / 2 * np.log(self.dof * np.pi)
        return np.log(self.shares) - np.linalg.slogdet(self.bases).logabsdet + constant

    @cached_property
    def _whitening(self) -> tuple[Matrix, Matrix]:
        """One matrix and one shift that standardise a point for all components at once."""
        inverses = np.linalg.inv(self.bases) / np.sqrt(self.dof)
        return inverses.transpose(2, 1, 0).reshape(self.size, -1), np.matvec(inverses, self.centres).T

    def _stretch(self, points: Matrix) -> Matrix:
        matrix, shift = self._whitening
        z = (points @ matrix).reshape(len(points), *shift.shape)
        z -= shift
        return 1 + np.einsum("ndk,ndk->nk", z, z)

    def _log_terms(self, stretch: Matrix) -> Matrix:
        return np.log(stretch) * (-(self.dof + self.size) / 2) + (self._log_heights - self._log_heights.max())

    def _terms(self, points: Matrix) -> Terms:
        stretch = self._stretch(points)
        return Terms(np.exp(np.maximum(self._log_terms(stretch), MIN_EXPONENT)), stretch)


def outer(rows: Matrix) -> Array:
    """Each row's outer product with itself."""
    return rows[:, :, None] * rows[:, None, :]
