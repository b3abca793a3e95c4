"""A mixture of Student-t densities, which can be drawn from, evaluated and refitted."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma

import numpy as np

from armaspec.types import Array

TAIL_DOF = 6.0
BLOCK = 2**17


@dataclass(frozen=True, eq=False)
class Mixture:
    """Component k has scale matrix ``bases[k] @ bases[k].T``."""

    shares: Array
    centres: Array
    bases: Array

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        return Mixture(
            np.concatenate([(1 - share) * self.shares, share * other.shares]),
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.bases, other.bases]),
        )

    def heaviest(self, count: int) -> "Mixture":
        kept = np.argsort(-self.shares, kind="stable")[:count]
        return Mixture(self.shares[kept] / self.shares[kept].sum(), self.centres[kept], self.bases[kept])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        size, counts = self.centres.shape[1], rng.multinomial(count, self.shares / self.shares.sum())
        noise = rng.standard_normal((count, size)) / np.sqrt(rng.chisquare(TAIL_DOF, (count, 1)) / TAIL_DOF)
        pieces = zip(self.centres, self.bases, np.split(noise, np.cumsum(counts)[:-1]), strict=True)
        return np.concatenate([centre + z @ basis.T for centre, basis, z in pieces])[rng.permutation(count)]

    def log_density(self, x: Array) -> Array:
        rows = max(1, BLOCK // len(self.shares))
        totals = [self._terms(x[start : start + rows])[0].sum(axis=1) for start in range(0, len(x), rows)]
        return np.log(np.concatenate(totals)) + self._log_heights.max()

    def refitted(self, x: Array, weights: Array) -> "Mixture":
        """One step of EM. Weights count effective points; the old fit counts as a few more."""
        size, origin = x.shape[1], self.centres[0]
        terms, stretch = self._terms(x)
        terms *= (weights / terms.sum(axis=1))[:, None]
        counts, inertia = terms.sum(axis=0), 2.0 + size
        pull = terms / stretch * (1 + size / TAIL_DOF)
        x, old = x - origin, self.centres - origin
        mass = pull.sum(axis=0) + inertia
        centres = (pull.T @ x + inertia * old) / mass[:, None]
        squares = (pull.T @ outer(x).reshape(len(x), -1)).reshape(-1, size, size)
        squares += inertia * (self.bases @ self.bases.mT + outer(old))
        scales = (squares - mass[:, None, None] * outer(centres)) / (counts + inertia)[:, None, None]
        values, axes = np.linalg.eigh(scales)
        bases = axes * np.sqrt(np.maximum(values, 1e-14 * values[:, -1:]))[:, None, :]
        return Mixture((counts + 0.5) / (counts + 0.5).sum(), centres + origin, bases)

    @cached_property
    def _log_heights(self) -> Array:
        size = self.centres.shape[1]
        constant = lgamma((TAIL_DOF + size) / 2) - lgamma(TAIL_DOF / 2) - size / 2 * np.log(TAIL_DOF * np.pi)
        return np.log(self.shares) - np.linalg.slogdet(self.bases)[1] + constant

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        inverses = np.linalg.inv(self.bases) / np.sqrt(TAIL_DOF)
        return inverses.transpose(2, 1, 0).reshape(inverses.shape[1], -1), np.matvec(inverses, self.centres).T

    def _terms(self, x: Array) -> tuple[Array, Array]:
        """Each component's part of the density, relative to the highest peak, and 1 + distance²/dof."""
        matrix, shift = self._whitening
        z = (x @ matrix).reshape(len(x), *shift.shape)
        z -= shift
        stretch = 1 + np.einsum("ndk,ndk->nk", z, z)
        logs = np.log(stretch) * (-(TAIL_DOF + x.shape[1]) / 2) + (
            self._log_heights - self._log_heights.max()
        )
        return np.exp(np.maximum(logs, -700.0)), stretch


def outer(rows: Array) -> Array:
    return rows[:, :, None] * rows[:, None, :]
