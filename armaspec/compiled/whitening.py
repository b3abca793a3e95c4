"""A log density seen in the coordinates z of x = shift + basis z: a dense mass matrix, known in advance."""

from typing import Any

import numba
import numpy as np

from armaspec.compiled.caching import compiled, long_sum
from armaspec.compiled.density import Callback, CompiledDensity, density_at, wrapping
from armaspec.compiled.pointers import DENSITY_SIGNATURE, NOT_FINITE, as_pointer
from armaspec.types import Matrix, Vector

RECORD = np.dtype(
    [
        *((address, np.int64) for address in ("function", "data", "shift", "basis", "slope", "room")),
        ("power", np.float64),
        ("max_tilt", np.float64),
    ]
)
# Rows of scratch space: x, its gradient, and the value.
ROOM_ROWS = 3
# A slope without end can outgrow the density's tails, and then chains run off. It stops this many standard
# deviations from the shift, which is itself a posterior draw.
TILT_REACH = 6.0


@long_sum
def _place(z: Vector, shift: Vector, basis: Matrix, x: Vector) -> None:
    for i in range(len(z)):
        row = basis[i]
        total = 0.0
        for j in range(i + 1):
            total += row[j] * z[j]
        x[i] = shift[i] + total


@long_sum
def _place_pullback(x_bar: Vector, basis: Matrix, z_bar: Vector) -> None:
    for i in range(len(z_bar)):
        z_bar[i] = 0.0
    for i in range(len(z_bar)):
        row = basis[i]
        pull = x_bar[i]
        for j in range(i + 1):
            z_bar[j] += pull * row[j]


def _whitened(size: int, z: Any, z_bar: Any, value: Any, data: Any) -> int:
    record = numba.carray(data, 1, RECORD)[0]
    shift = numba.carray(as_pointer(record.shift), size, np.float64)
    slope = numba.carray(as_pointer(record.slope), size, np.float64)
    basis = numba.carray(as_pointer(record.basis), (size, size), np.float64)
    room = numba.carray(as_pointer(record.room), (ROOM_ROWS, size), np.float64)
    x, x_bar, inner_value = room[0], room[1], room[2]
    _place(numba.carray(z, size), shift, basis, x)
    logp = record.power * density_at(Callback(record.function, record.data), x, x_bar, inner_value)
    tilt = 0.0
    for i in range(size):
        tilt += slope[i] * (x[i] - shift[i])
    within_reach = abs(tilt) <= record.max_tilt
    logp += tilt if within_reach else np.copysign(record.max_tilt, tilt)
    for i in range(size):
        x_bar[i] = record.power * x_bar[i] + within_reach * slope[i]
    _place_pullback(x_bar, basis, numba.carray(z_bar, size))
    value[0] = logp
    return 0 if np.isfinite(logp) else NOT_FINITE


def whitened(
    density: CompiledDensity, shift: Vector, basis: Matrix, power: float, slope: Vector
) -> CompiledDensity:
    """power × density(x) + slope · (x − shift), as a function of z. ``basis`` is lower triangular.

    The slope levels off far from ``shift``. The result has scratch space, so only one thread may call it.
    """
    arrays = {"shift": shift, "basis": basis, "slope": slope, "room": np.empty((ROOM_ROWS, density.size))}
    address = compiled(DENSITY_SIGNATURE, _whitened).address
    max_tilt = TILT_REACH * float(np.linalg.norm(slope @ basis))
    return wrapping(density, address, RECORD, arrays, power=power, max_tilt=max_tilt)
