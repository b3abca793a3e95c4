"""Kernels as PyTensor Ops. The kernel's annotations name the inputs and outputs and give their types.

The Ops run in PyTensor's Numba and Python back ends, and have first derivatives in reverse mode.
"""

import pkgutil
import zlib
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type, grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor.exceptions import ShapeError

from armaspec.compiled.caching import digest_of, function_from
from armaspec.compiled.linking import Kind, arguments_of, link, results_of

# The derivative for ``x`` is called ``x_bar``.
BAR = "_bar"


class KernelOp(Op):
    """Call it with keywords; its outputs are attributes of the result.

    A log density returns ``value`` together with its derivatives, which costs less than two passes. Any
    other kernel needs a ``reverse`` kernel, which takes inputs, outputs and the outputs' derivatives by name.
    """

    __props__ = ("name",)

    def __init__(self, kernel: Any, reverse: Any = None) -> None:
        self.name = kernel.__name__
        self.kernel = kernel
        self.reverse = reverse and KernelOp(reverse)
        self.arguments = arguments_of(kernel)
        self.results = results_of(kernel)

    def __reduce__(self) -> tuple[Any, ...]:
        # Numba would send the kernels by value, and the other process would compile them afresh.
        kernels = [self.kernel, self.reverse.kernel] if self.reverse else [self.kernel]
        return _op_of_named, tuple(f"{own.__module__}:{own.__name__}" for own in kernels)

    def of(self, **inputs: Any) -> SimpleNamespace:
        """Apply the Op."""
        outputs = self(*(inputs[name] for name in self.arguments), return_list=True)
        return SimpleNamespace(**dict(zip(self.results, outputs, strict=True)))

    def make_node(self, *inputs: Any) -> Apply:
        tensors = []
        for value, (name, kind) in zip(inputs, self.arguments.items(), strict=True):
            tensors.append(pt.as_tensor_variable(value).astype(kind.dtype))
            if tensors[-1].ndim != kind.ndim:
                raise TypeError(f"The input {name} of {self.name} must have {kind.ndim} dimensions.")
        outputs = [pt.tensor(dtype=kind.dtype, shape=(None,) * kind.ndim) for kind in self.results.values()]
        return Apply(self, tensors, outputs)

    def perform(self, node: Any, inputs: Sequence[Any], output_storage: Any) -> None:
        given = [
            np.require(value, requirements=["C", "W"]) if value.ndim else value.item() for value in inputs
        ]
        for storage, value in zip(output_storage, self.kernel(*given), strict=True):
            storage[0] = np.asarray(value)

    def infer_shape(self, node: Any, input_shapes: Sequence[Any]) -> list[tuple[Any, ...]]:
        """Known for scalars and derivatives, which lets PyTensor compile a loop over a batch of series."""
        shapes = dict(zip((name + BAR for name in self.arguments), input_shapes, strict=True))
        if any(kind.ndim and name not in shapes for name, kind in self.results.items()):
            raise ShapeError
        return [shapes.get(name, ()) for name in self.results]

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[kind.dtype == "float64"] * len(self.results) for kind in self.arguments.values()]

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        known = dict(zip([*self.arguments, *self.results], [*inputs, *outputs], strict=True))
        pulls = {
            name: cotangent
            for name, cotangent in zip(self.results, cotangents, strict=True)
            if not isinstance(cotangent.type, DisconnectedType)
        }
        if self.reverse:
            bars = {name + BAR: pulls.get(name, pt.zeros_like(known[name])) for name in self.results}
            derivatives = vars(self.reverse.of(**known, **bars))
        elif list(pulls) == ["value"]:
            derivatives = {name: pulls["value"] * known[name] for name in self.results if name.endswith(BAR)}
        else:
            derivatives = {}

        def derivative(index: int, name: str) -> Any:
            if self.arguments[name].dtype != "float64":
                return disconnected_type()
            return derivatives.get(name + BAR, grad_not_implemented(self, index, inputs[index]))

        return [derivative(index, name) for index, name in enumerate(self.arguments)]


def _op_of_named(*kernel_names: str) -> KernelOp:
    return KernelOp(*map(pkgutil.resolve_name, kernel_names))


def _as_argument(name: str, kind: Kind) -> str:
    return f"np.ascontiguousarray({name})" if kind.ndim else f"{name}.item()"


def _as_output(name: str, kind: Kind) -> str:
    return f"found.{name}" if kind.ndim else f"np.array(found.{name})"


@register_funcify_default_op_cache_key(KernelOp)
def _compile_op(op: KernelOp, **unused: Any) -> tuple[Any, int]:
    """PyTensor holds a scalar as an array without dimensions, and the kernel wants a number."""
    source = f"""
def call_{op.name}({", ".join(op.arguments)}):
    found = linked(({", ".join(_as_argument(*entry) for entry in op.arguments.items())},))
    return {", ".join(_as_output(*entry) for entry in op.results.items())}
"""
    function = function_from(source, f"call_{op.name}", {"np": np, "linked": link(op.kernel)})
    # PyTensor's key for its own cache ignores the source, so a checksum of it serves as the version.
    version = zlib.crc32((source + digest_of(op.kernel.py_func)).encode())
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(function), version


def register_draw(random_variable: type, draw: Any) -> None:
    """Let PyTensor's Numba back end draw a random variable by the kernel ``draw(rng, *parameters)``."""
    version = zlib.crc32(digest_of(draw.py_func).encode())
    numba_core_rv_funcify.register(random_variable)(lambda op, node: (draw, version))
