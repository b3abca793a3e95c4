"""Call a kernel from compiled code by symbol.

Numba copies a callee into every caller and optimises it again. Under PyTensor's layers of wrappers that
costs five times the kernel's own compilation, and leaves copies that could go stale.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


class Linked:
    """A kernel of C-contiguous float arrays that returns a float.

    ``call`` works from Python and from compiled code. `load` must run before any such code is compiled
    or read from a cache.
    """

    def __init__(self, kernel: Any, ranks: tuple[int, ...]) -> None:
        self.kernel, self.symbol = kernel, f"armaspec_{kernel.__name__}"
        self.arguments = tuple(types.Array(types.float64, rank, "C") for rank in ranks)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            convention = context.call_conv
            kind = convention.get_function_type(types.float64, self.arguments)
            function = cgutils.get_or_insert_function(builder.module, kind, self.symbol)
            arrays = cgutils.unpack_tuple(builder, values[0])
            status, result = convention.call_function(
                builder, function, types.float64, self.arguments, arrays
            )
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        @intrinsic
        def jump(typing_context: Any, arrays: Any) -> Any:
            if [(array.dtype, array.ndim, array.layout) for array in arrays] != [
                (array.dtype, array.ndim, array.layout) for array in self.arguments
            ]:
                return None
            return types.float64(arrays), generate

        def call(arrays: Any) -> float:
            return kernel(*arrays)

        overload(call)(lambda arrays: lambda arrays: jump(arrays))
        self.call = call

    def load(self) -> None:
        self.kernel.compile(self.arguments)
        result = self.kernel.overloads[self.arguments]
        binding.add_symbol(self.symbol, result.library.get_pointer_to_function(result.fndesc.llvm_func_name))
