"""Work on a compiled log density through its address, in the form in which nutpie calls it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from armaspec.process.kernels.cache import inner, kernel
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

LONGEST_STEP = 1.0


@intrinsic
def as_pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(address), generate


@intrinsic
def call_address(
    typing_context: Any, address: Any, size: Any, x: Any, slope: Any, value: Any, data: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        function = builder.inttoptr(arguments[0], ir.FunctionType(word, [word] * 5).as_pointer())
        return builder.call(function, arguments[1:])

    return types.int64(address, size, x, slope, value, data), generate


@inner
def density_at(address: int, table: Array, x: Array, slope: Array, value: Array) -> float:
    status = call_address(
        address, len(x), x.ctypes.data, slope.ctypes.data, value.ctypes.data, table.ctypes.data
    )
    return value[0] if status == 0 else -np.inf


@kernel
def evaluate(address: int, table: Array, points: Array, slopes: Array, values: Array, factors: Array) -> None:
    """The log density at each point. The table's last entry says where the likelihood's factor goes."""
    for i in range(len(points)):
        table[-1] = factors[i].ctypes.data
        values[i] = density_at(address, table, points[i], slopes[i], values[i:])
    table[-1] = 0


@kernel
def climb(address: int, table: Array, points: Array, values: Array, curvature: float, steps: int) -> None:
    """Move each point uphill to a mode, by BFGS. A Python callback would cost ten times the density."""
    size = points.shape[1]
    work, inverse = np.zeros((6, size)), np.zeros((size, size))
    slope, direction, trial, change, bent, scratch = work[0], work[1], work[2], work[3], work[4], work[5]
    for index in range(len(points)):
        x = points[index]
        value = density_at(address, table, x, slope, scratch)
        for i in range(size):
            for j in range(size):
                inverse[i, j] = (i == j) / curvature
        for _ in range(steps if np.isfinite(value) else 0):
            for i in range(size):
                direction[i] = dot(inverse[i], slope, size)
            promise = dot(direction, slope, size)
            if not promise > 1e-5:
                break
            length, reached = min(1.0, LONGEST_STEP / np.sqrt(dot(direction, direction, size))), -np.inf
            while length > 1e-10:
                for i in range(size):
                    trial[i] = x[i] + length * direction[i]
                reached = density_at(address, table, trial, change, scratch)
                if reached > value + 1e-4 * length * promise:
                    break
                length *= 0.3
            if not reached > value:
                break
            value = reached
            for i in range(size):
                x[i], slope[i], change[i] = trial[i], change[i], slope[i] - change[i]
                direction[i] *= length
            bend = dot(direction, change, size)
            if bend <= 0:
                for i in range(size):
                    add_scaled(inverse[i], 1.0, inverse[i], size)
                continue
            for i in range(size):
                bent[i] = dot(inverse[i], change, size)
            stretch = (1 + dot(change, bent, size) / bend) / bend
            for i in range(size):
                add_scaled(inverse[i], stretch * direction[i] - bent[i] / bend, direction, size)
                add_scaled(inverse[i], -direction[i] / bend, bent, size)
        values[index] = value
