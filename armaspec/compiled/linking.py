"""Call a kernel from compiled code by its symbol.

Numba copies a callee into every caller and optimises it again. Under PyTensor's layers of wrappers that
costs five times the kernel's own compilation, and leaves copies that could go stale.
"""

from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


class Kind(NamedTuple):
    """The type of one argument or result of a kernel."""

    dtype: str
    ndim: int

    @property
    def numba_type(self) -> Any:
        scalar = getattr(types, "boolean" if self.dtype == "bool" else self.dtype)
        return types.Array(scalar, self.ndim, "C") if self.ndim else scalar


# By the name of the annotation.
KINDS = {
    "bool": Kind("bool", 0),
    "int": Kind("int64", 0),
    "float": Kind("float64", 0),
    "Integers": Kind("int64", 1),
    "Vector": Kind("float64", 1),
    "Matrix": Kind("float64", 2),
}


def arguments_of(kernel: Any) -> dict[str, Kind]:
    """The kernel's arguments, from its annotations."""
    annotations = kernel.py_func.__annotations__
    return {name: KINDS[kind.__name__] for name, kind in annotations.items() if name != "return"}


def results_of(kernel: Any) -> dict[str, Kind]:
    """The fields of the named tuple that the kernel returns."""
    fields = kernel.py_func.__annotations__["return"].__annotations__
    return {name: KINDS[kind.__name__] for name, kind in fields.items()}


@cache
def link(kernel: Any) -> Any:
    """Compile or load the kernel. Returns a function, for compiled code, of the tuple of its arguments.

    Code that calls the kernel can be loaded from a cache only after this.
    """
    arguments = tuple(kind.numba_type for kind in arguments_of(kernel).values())
    kernel.compile(arguments)
    compiled = kernel.overloads[arguments]
    result_type = compiled.signature.return_type
    symbol = f"armaspec_{kernel.__name__}"
    binding.add_symbol(symbol, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        function_type = convention.get_function_type(result_type, arguments)
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol)
        given = cgutils.unpack_tuple(builder, values[0])
        status, result = convention.call_function(builder, function, result_type, arguments, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    @intrinsic
    def call(typing_context: Any, given: Any) -> Any:
        # A read-only array is laid out like any other, and no kernel writes to its arguments.
        writable = tuple(one.copy(readonly=False) if isinstance(one, types.Array) else one for one in given)
        return (result_type(given), generate) if writable == arguments else None

    return call
