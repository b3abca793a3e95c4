"""A log density as a C function: the one form in which the sampler meets any model."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.compiled.pointers import call_density
from armaspec.interrupts import check_interrupt
from armaspec.types import Array, Matrix, Vector

# Compiled code does not see Ctrl-C, so a long batch returns to Python about this often.
SECONDS_BETWEEN_CHECKS = 0.1


class Callback(NamedTuple):
    """The addresses of a log density and of the data that it reads."""

    function: int
    data: int


@dataclass(frozen=True, eq=False)
class CompiledDensity:
    """A log density of ``size`` variables. ``owner`` keeps alive what the addresses point to."""

    callback: Callback
    size: int
    owner: Any

    def values_and_gradients(self, points: Array) -> tuple[Vector, Matrix]:
        """At each row of ``points``. The value is −inf where the function fails."""
        points = np.array(points, dtype=float, order="C")
        values = np.empty(len(points))
        gradients = np.empty_like(points)
        in_slices(
            lambda rows: _at_rows(self.callback, points[rows], values[rows], gradients[rows]), len(points)
        )
        return values, gradients


def wrapping(
    density: CompiledDensity, address: int, layout: np.dtype, arrays: dict[str, Array], **numbers: float
) -> CompiledDensity:
    """The C function at ``address``, which calls ``density``.

    Its data are a record of this ``layout``: the `Callback`, the arrays' addresses, and the numbers.
    """
    arrays = {name: np.ascontiguousarray(array, dtype=float) for name, array in arrays.items()}
    addresses = {name: array.ctypes.data for name, array in arrays.items()}
    record = np.zeros(1, layout)
    for name, value in (density.callback._asdict() | addresses | numbers).items():
        record[name] = value
    return CompiledDensity(
        Callback(address, record.ctypes.data), density.size, owner=(record, arrays, density)
    )


def in_slices(work: Callable[[slice], Any], count: int) -> None:
    """Call ``work`` on consecutive slices of ``count`` rows, each short enough for Ctrl-C to get through."""
    start = 0
    length = 1
    while start < count:
        check_interrupt()
        began = time.perf_counter()
        work(slice(start, start + length))
        start += length
        fitting = int(length * SECONDS_BETWEEN_CHECKS / (time.perf_counter() - began + 1e-9))
        length = max(1, min(fitting, 100 * length))


@inner
def density_at(callback: Callback, point: Vector, gradient: Vector, room: Vector) -> float:
    """The log density, from compiled code. It fills ``gradient``, and uses the first entry of ``room``."""
    status = call_density(
        callback.function,
        len(point),
        point.ctypes.data,
        gradient.ctypes.data,
        room.ctypes.data,
        callback.data,
    )
    return room[0] if status == 0 else -np.inf


@kernel
def _at_rows(callback: Callback, points: Matrix, values: Vector, gradients: Matrix) -> None:
    for row in range(len(points)):
        values[row] = density_at(callback, points[row], gradients[row], values[row:])
