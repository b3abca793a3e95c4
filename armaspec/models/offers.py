"""Where a nearly cancelling pair of factors may be put.

The AR factor is 1 − Σ a_k z^k and the MA factor 1 − Σ b_k z^k, of degree 1 or 2. A chart straightens out
the funnel that they form. Its first coordinates place the AR factor in a box, over which an over-fitted
posterior is roughly even. The others are the MA factor's offset from it, in the Fisher metric's standard
errors. Arrays of factors have the a and then the b on their first axis.
"""

from dataclasses import dataclass
from math import lgamma
from typing import Any

import numpy as np

from armaspec.models.mixture import Mixture
from armaspec.types import Array

# Unlearnt offers are uniform in the box, with Student-t offsets.
DOF, SCALE, UNLEARNT = 4.0, 1.6, 0.35
COMPONENTS, EM_STEPS, MOST_EXAMPLES, EXAMPLES_EACH = 48, 6, 3000, 30


class RealRoot:
    """The place is artanh of the root, cut off about 1/n from the unit circle."""

    degree, axes, first_widths = 1, np.eye(1), (0.4, 1.0)

    def __init__(self, n: int) -> None:
        self.n, self.box = n, np.array([np.log1p(2 * n)])

    def place(self, a: Array) -> tuple[Array, Array]:
        """The coordinates in the box, and the log of their Jacobian up to a constant."""
        shrunk = a * self.n / (self.n + 1)
        return np.arctanh(shrunk) + self.box / 2, -np.log1p(-(shrunk[0] ** 2))

    def factor(self, place: Array) -> Array:
        return np.tanh(place - self.box / 2) * (self.n + 1) / self.n

    def errors(self, a: Array) -> Array:
        return np.sqrt(np.abs(1 - a**2) / self.n + self.n**-2.0)


class RootPair:
    """The place is the angle, and the log of the distance from the unit circle, cut off at about 1/n."""

    degree, axes, first_widths = 2, np.array([[1.0, 1.0], [1.0, -1.0]]), (0.03, 0.6, 1.0, 1.0)

    def __init__(self, n: int) -> None:
        self.n, self.box = n, np.array([np.pi, np.log1p(2 * n)])

    def place(self, a: Array) -> tuple[Array, Array]:
        angle, depth = np.arccos(np.clip(a[0] / (1 - a[1]), -1, 1)), np.log1p(self.n * (1 + a[1]))
        return np.array([angle, depth]), -depth - np.log((1 - a[1]) * np.sin(angle))

    def factor(self, place: Array) -> Array:
        second = np.expm1(place[1]) / self.n - 1
        return np.array([(1 - second) * np.cos(place[0]), second])

    def errors(self, a: Array) -> Array:
        """Along ``axes``."""
        return np.sqrt(2 * np.abs((1 + a[1]) * (1 - a[1] - self.axes[:, 1:] * a[0])) / self.n + 4 / self.n**2)


def straightened(chart: Any, factors: Array) -> tuple[Array, Array]:
    """One point of the chart in each row, and the log of the Jacobian."""
    a, b = np.split(factors, 2)
    (place, log_jacobian), errors = chart.place(a), chart.errors(a)
    return np.vstack([place, chart.axes @ (b - a) / errors]).T, log_jacobian - np.log(errors).sum(axis=0)


@dataclass(frozen=True)
class Offers:
    chart: Any
    learnt: Mixture

    @classmethod
    def like(cls, chart: Any, factors: Array, rng: np.random.Generator) -> "Offers":
        """Part of the offers imitate these examples, which finds the way between known narrow modes."""
        points = rng.permutation(straightened(chart, factors)[0])[:MOST_EXAMPLES]
        points = np.vstack([points[np.isfinite(points).all(axis=1)], np.r_[chart.box / 2, 0 * chart.box]])
        centres = points[: min(COMPONENTS // (3 - chart.degree) ** 2, 1 + len(points) // EXAMPLES_EACH)]
        bases = np.tile(np.diag(chart.first_widths), (len(centres), 1, 1))
        mixture = Mixture(np.full(len(centres), 1 / len(centres)), centres, bases)
        for _ in range(EM_STEPS):
            mixture = mixture.refitted(points, np.ones(len(points)))
        return cls(chart, mixture)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """NaN where a learnt offer falls outside the box."""
        chart, shape = self.chart, (count, self.chart.degree)
        offsets = SCALE * rng.standard_normal(shape) / np.sqrt(rng.chisquare(DOF, (count, 1)) / DOF)
        unlearnt = np.hstack([chart.box * rng.random(shape), offsets])
        points = np.where(rng.random((count, 1)) < UNLEARNT, unlearnt, self.learnt.draw(count, rng))
        place, offsets = np.split(points, 2, axis=1)
        a = chart.factor(np.where((place > 0) & (place < chart.box), place, np.nan).T)
        return np.vstack([a, a + np.linalg.inv(chart.axes) @ (offsets.T * chart.errors(a))])

    def log_density(self, factors: Array) -> Array:
        """Up to a constant."""
        (points, log_jacobian), degree = straightened(self.chart, factors), self.chart.degree
        height = lgamma((DOF + degree) / 2) - lgamma(DOF / 2) - degree / 2 * np.log(np.pi * DOF * SCALE**2)
        spread = np.log1p((points[:, degree:] ** 2).sum(axis=1) / (DOF * SCALE**2))
        unlearnt = np.log(UNLEARNT / self.chart.box.prod()) + height - (DOF + degree) / 2 * spread
        return np.logaddexp(unlearnt, np.log1p(-UNLEARNT) + self.learnt.log_density(points)) + log_jacobian
