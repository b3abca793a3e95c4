"""A log density seen through x = y + direction × u², where u = normal · y + offset.

With normal · direction = 1/2 this folds the whole space onto one side of a plane, u = −1 being the crease.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from armaspec.compiled.caching import compiled
from armaspec.compiled.density import Callback, CompiledDensity, density_at, wrapping
from armaspec.compiled.pointers import DENSITY_SIGNATURE, NOT_FINITE, as_pointer
from armaspec.types import Matrix, Vector

RECORD = np.dtype(
    [
        *((address, np.int64) for address in ("function", "data", "direction", "normal", "room")),
        ("offset", np.float64),
    ]
)
# Rows of scratch space: x, and the value.
ROOM_ROWS = 2


class Fold(NamedTuple):
    """The map of this module. Its methods take points in rows."""

    direction: Vector
    normal: Vector
    offset: float

    def apply(self, y: Matrix) -> Matrix:
        """To x."""
        return y + np.outer((y @ self.normal + self.offset) ** 2, self.direction)

    def undo(self, x: Matrix) -> Matrix:
        """To the y with u above −1."""
        u = np.sqrt(1 + 2 * (x @ self.normal + self.offset)) - 1
        return x - np.outer(u**2, self.direction)

    def log_jacobian(self, y: Matrix) -> Vector:
        """log |∂x/∂y|."""
        return np.log(np.abs(1 + y @ self.normal + self.offset))


def _folded(size: int, y: Any, y_bar: Any, value: Any, data: Any) -> int:
    record = numba.carray(data, 1, RECORD)[0]
    direction = numba.carray(as_pointer(record.direction), size, np.float64)
    normal = numba.carray(as_pointer(record.normal), size, np.float64)
    room = numba.carray(as_pointer(record.room), (ROOM_ROWS, size), np.float64)
    x, inner_value = room[0], room[1]
    u = record.offset
    for i in range(size):
        u += normal[i] * y[i]
    for i in range(size):
        x[i] = y[i] + direction[i] * u * u
    logp = density_at(Callback(record.function, record.data), x, numba.carray(y_bar, size), inner_value)
    u_bar = 1 / (1 + u)
    for i in range(size):
        u_bar += 2 * u * direction[i] * y_bar[i]
    for i in range(size):
        y_bar[i] += u_bar * normal[i]
    value[0] = logp + np.log(abs(1 + u))
    return 0 if np.isfinite(value[0]) else NOT_FINITE


def folded(density: CompiledDensity, fold: Fold) -> CompiledDensity:
    """The density of y. It has scratch space of its own, so only one thread may call it."""
    arrays = {"direction": fold.direction, "normal": fold.normal, "room": np.empty((ROOM_ROWS, density.size))}
    return wrapping(density, compiled(DENSITY_SIGNATURE, _folded).address, RECORD, arrays, offset=fold.offset)
