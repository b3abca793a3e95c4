"""Addresses in compiled code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

DOUBLES = types.CPointer(types.float64)
# How nutpie calls a log density: (size, point, gradient out, value out, data) to a status.
DENSITY_SIGNATURE = types.int64(types.int64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)
# The status of a point without a finite density, which nutpie counts as a divergence.
NOT_FINITE = 3


@intrinsic
def as_pointer(typing_context: Any, address: Any) -> Any:
    """An integer as a pointer for ``numba.carray``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(address), generate


@intrinsic
def call_density(
    typing_context: Any, function: Any, size: Any, point: Any, gradient: Any, value: Any, data: Any
) -> Any:
    """Call a function of `DENSITY_SIGNATURE`. Every argument is an address, but for ``size``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, *passed = arguments
        word = ir.IntType(64)
        function_type = ir.FunctionType(word, [word] * len(passed))
        return builder.call(builder.inttoptr(address, function_type.as_pointer()), passed)

    return types.int64(function, size, point, gradient, value, data), generate
