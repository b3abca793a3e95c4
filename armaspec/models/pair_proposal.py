"""Where a nearly cancelling pair of factors may be put.

The AR factor is 1 − Σ a_k z^k and the MA factor 1 − Σ b_k z^k, of degree 1 or 2. A chart straightens out
the funnel that they form. Its first coordinates, the *place*, put the AR factor in a box, over which an
over-fitted posterior is roughly even. The others are the MA factor's offset from it, in the Fisher metric's
standard errors. Arrays of factors have the a and then the b on their first axis.
"""

from dataclasses import dataclass
from math import lgamma

import numpy as np

from armaspec.sampling.mixture import Mixture
from armaspec.types import Array, Matrix, Vector

# Offers that are not learnt are uniform in the box, with Student-t offsets a little wider than the noise.
UNLEARNT_SHARE = 0.35
OFFSET_DOF = 4.0
OFFSET_SCALE = 1.6
# The learnt mixture: enough examples for each component, and few enough to fit in milliseconds.
EXAMPLES_PER_COMPONENT = 30
MAX_EXAMPLES = 3000
EM_STEPS = 6


class RealRoot:
    """The place is artanh of the root, cut off about 1/n from the unit circle."""

    degree = 1
    axes = np.eye(1)
    first_widths = (0.4, 1.0)
    max_components = 12

    def __init__(self, n: int) -> None:
        self.n = n
        self.box = np.array([np.log1p(2 * n)])

    def place(self, a: Array) -> tuple[Array, Array]:
        """The coordinates in the box, and the log of their Jacobian up to a constant."""
        (shrunk,) = a * self.n / (self.n + 1)
        return np.arctanh(shrunk[None]) + self.box / 2, -np.log1p(-(shrunk**2))

    def coefficients(self, place: Array) -> Array:
        """The inverse of `place`."""
        return np.tanh(place - self.box / 2) * (self.n + 1) / self.n

    def errors(self, a: Array) -> Array:
        """The standard errors of the offset."""
        return np.sqrt(np.abs(1 - a**2) / self.n + self.n**-2.0)


class RootPair:
    """The place is the angle, and the log of the distance from the unit circle, cut off at about 1/n."""

    degree = 2
    axes = np.array([[1.0, 1.0], [1.0, -1.0]])
    first_widths = (0.03, 0.6, 1.0, 1.0)
    max_components = 48

    def __init__(self, n: int) -> None:
        self.n = n
        self.box = np.array([np.pi, np.log1p(2 * n)])

    def place(self, a: Array) -> tuple[Array, Array]:
        """The coordinates in the box, and the log of their Jacobian up to a constant."""
        first, second = a
        angle = np.arccos(np.clip(first / (1 - second), -1, 1))
        depth = np.log1p(self.n * (1 + second))
        return np.array([angle, depth]), -depth - np.log((1 - second) * np.sin(angle))

    def coefficients(self, place: Array) -> Array:
        """The inverse of `place`."""
        angle, depth = place
        second = np.expm1(depth) / self.n - 1
        return np.array([(1 - second) * np.cos(angle), second])

    def errors(self, a: Array) -> Array:
        """The standard errors of the offset, along ``axes``."""
        first, second = a
        variances = 2 * np.abs((1 + second) * (1 - second - self.axes[:, 1:] * first)) / self.n
        return np.sqrt(variances + 4 / self.n**2)


type Chart = RealRoot | RootPair


def straightened(chart: Chart, factors: Array) -> tuple[Matrix, Vector]:
    """One point of the chart in each row, and the log of the Jacobian."""
    a, b = np.split(factors, 2)
    place, log_jacobian = chart.place(a)
    errors = chart.errors(a)
    return np.vstack([place, chart.axes @ (b - a) / errors]).T, log_jacobian - np.log(errors).sum(axis=0)


@dataclass(frozen=True)
class PairProposal:
    """A density of pairs of factors."""

    chart: Chart
    learnt: Mixture

    @classmethod
    def like(cls, chart: Chart, factors: Array, rng: np.random.Generator) -> "PairProposal":
        """Part of it imitates these examples, which finds the way between known narrow modes."""
        points = rng.permutation(straightened(chart, factors)[0])[:MAX_EXAMPLES]
        middle = np.r_[chart.box / 2, np.zeros(chart.degree)]
        points = np.vstack([points[np.isfinite(points).all(axis=1)], middle])
        centres = points[: min(chart.max_components, 1 + len(points) // EXAMPLES_PER_COMPONENT)]
        bases = np.tile(np.diag(chart.first_widths), (len(centres), 1, 1))
        mixture = Mixture(np.full(len(centres), 1 / len(centres)), centres, bases)
        for _ in range(EM_STEPS):
            mixture = mixture.refitted(points, np.ones(len(points)))
        return cls(chart, mixture)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """NaN where a learnt offer falls outside the box."""
        chart = self.chart
        shape = (count, chart.degree)
        offsets = (
            OFFSET_SCALE
            * rng.standard_normal(shape)
            / np.sqrt(rng.chisquare(OFFSET_DOF, (count, 1)) / OFFSET_DOF)
        )
        unlearnt = np.hstack([chart.box * rng.random(shape), offsets])
        points = np.where(rng.random((count, 1)) < UNLEARNT_SHARE, unlearnt, self.learnt.draw(count, rng))
        place, offsets = np.split(points, 2, axis=1)
        a = chart.coefficients(np.where((place > 0) & (place < chart.box), place, np.nan).T)
        return np.vstack([a, a + np.linalg.inv(chart.axes) @ (offsets.T * chart.errors(a))])

    def log_density(self, factors: Array) -> Vector:
        """Up to a constant."""
        points, log_jacobian = straightened(self.chart, factors)
        degree = self.chart.degree
        height = lgamma((OFFSET_DOF + degree) / 2) - lgamma(OFFSET_DOF / 2)
        height -= degree / 2 * np.log(np.pi * OFFSET_DOF * OFFSET_SCALE**2)
        spread = np.log1p((points[:, degree:] ** 2).sum(axis=1) / (OFFSET_DOF * OFFSET_SCALE**2))
        unlearnt = (
            np.log(UNLEARNT_SHARE / self.chart.box.prod()) + height - (OFFSET_DOF + degree) / 2 * spread
        )
        learnt = np.log1p(-UNLEARNT_SHARE) + self.learnt.log_density(points)
        return np.logaddexp(unlearnt, learnt) + log_jacobian
