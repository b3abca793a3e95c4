"""Log densities that have nothing to do with ARMA models, and whose distributions are known."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numba
import numpy as np
from scipy import stats

from armaspec.compiled.density import Callback, CompiledDensity
from armaspec.compiled.pointers import DENSITY_SIGNATURE, NOT_FINITE
from armaspec.sampling.density import LogDensity, Plane


@cache
def c_density():
    @numba.cfunc(DENSITY_SIGNATURE, error_model="numpy")
    def density(size, x, gradient, value, data):
        share, centre, sd, wall_power, bridge_width, edge = numba.carray(data, 6, np.float64)
        z = (x[0] - centre) / sd
        first = (1 - share) * np.exp(-(x[0] ** 2) / 2)
        second = share * np.exp(-(z**2) / 2) / sd
        value[0] = np.log(first + second)
        gradient[0] = -(first * x[0] + second * z / sd) / (first + second)
        if wall_power:
            squared_wall = x[0] ** 2 + bridge_width**2
            value[0] += wall_power * np.log(squared_wall) / 2
            gradient[0] += wall_power * x[0] / squared_wall
        for i in range(1, size):
            value[0] -= x[i] ** 2 / 2
            gradient[i] = -x[i]
        return 0 if np.isfinite(value[0]) and x[0] < edge else NOT_FINITE

    return density


@dataclass(frozen=True, eq=False)
class Plain(LogDensity):
    """Standard normal variables. The first has a second mode of this ``share``, or is multiplied by |x|."""

    share: float = 0.0
    centre: float = 0.0
    sd: float = 1.0
    wall_power: float = 0.0
    bridge_width: float = 0.0
    edge: float = np.inf
    dimensions: int = 2
    cheaper: "Plain | None" = None

    @cached_property
    def compiled(self):
        data = np.array([self.share, self.centre, self.sd, self.wall_power, self.bridge_width, self.edge])
        return CompiledDensity(Callback(c_density().address, data.ctypes.data), self.dimensions, data)

    @property
    def has_wall(self):
        return self.wall_power > 0

    def log_wall(self, points):
        return np.log(np.abs(points[:, 0])) if self.has_wall else super().log_wall(points)

    def bridged(self, width):
        return replace(self, bridge_width=width)

    @property
    def ledge(self):
        return Plane(-np.eye(self.dimensions)[0], self.edge) if np.isfinite(self.edge) else None

    @property
    def stand_in(self):
        return self.cheaper

    def cdf(self, x):
        """Of the first variable."""
        if self.has_wall:
            return (1 - np.sign(x) * np.expm1(-(x**2) / 2)) / 2
        return (1 - self.share) * stats.norm.cdf(x) + self.share * stats.norm.cdf(x, self.centre, self.sd)

    def exact_draws(self, count, rng):
        """Without a wall."""
        points = rng.standard_normal((count, self.dimensions))
        second = rng.random(count) < self.share
        points[second, 0] = self.centre + self.sd * points[second, 0]
        return points


TWO_MODES = Plain(share=0.3, centre=12.0, sd=0.2)
