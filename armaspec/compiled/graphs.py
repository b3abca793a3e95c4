"""A PyMC model's whole log density as a C function that is kept on disk.

nutpie's own wrapper is compiled afresh in each process and for each shape. This one reads the model's
``pm.Data`` through a record of addresses and shapes, so it serves data of any size. The model is built only
when its code is not on disk, so a run with a warm cache does not import PyMC.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numba
import numpy as np

from armaspec.compiled.caching import (
    CFunction,
    CodeStore,
    c_function,
    compiling,
    function_from,
    inner,
    source_digest,
)
from armaspec.compiled.density import Callback, CompiledDensity
from armaspec.compiled.linking import link
from armaspec.compiled.pointers import DENSITY_SIGNATURE, NOT_FINITE, as_pointer
from armaspec.types import Array, Matrix, Vector

# The record's field for the address at which the next call writes its by-product, or 0.
CURSOR = "by_product_cursor"


class CompiledModel:
    """A model with one free vector, and one matrix ``by_product`` that its density computes on the way.

    Parameters
    ----------
    build
        Makes the ``pm.Model``, with a ``pm.Data`` for each entry of the dict that it is given.
    kernels
        Those behind its Ops.
    sources
        The files that define it. With None, its code is not kept.
    """

    def __init__(
        self,
        name: str,
        build: Callable[[dict[str, Array]], Any],
        by_product: str,
        kernels: Sequence[Any],
        sources: Sequence[Path] | None,
    ) -> None:
        self.name = name
        self.build = build
        self.by_product = by_product
        self.kernels = kernels
        self.sources = sources
        self._function: CFunction | None = None

    @cached_property
    def _store(self) -> CodeStore | None:
        if self.sources is None:
            return None
        files = [*self.sources, Path(__file__), Path(__file__).with_name("ops.py")]
        return CodeStore(
            self.name, " ".join([*map(source_digest, files), version("pymc"), version("pytensor")])
        )

    @property
    def is_ready(self) -> bool:
        """Whether it can be used without compiling."""
        return bool(self._function or (self._store and self._store.path(DENSITY_SIGNATURE).exists()))

    def bind(self, size: int, data: dict[str, Array], by_products: Array | None = None) -> CompiledDensity:
        """The density for these data. Each call of it fills the next matrix of ``by_products``, if given."""
        # The compiled code reads by address, and a LAPACK routine may have returned columns first.
        data = {name: np.require(array, requirements="C") for name, array in data.items()}
        entries = []
        for array in data.values():
            entries += [array.ctypes.data, *array.shape]
        entries.append(0 if by_products is None else by_products.ctypes.data)
        record = np.array(entries, dtype=np.int64)
        callback = Callback(self._loaded(data).address, record.ctypes.data)
        return CompiledDensity(callback, size, owner=(record, data, by_products, self))

    def _loaded(self, data: dict[str, Array]) -> CFunction:
        if self._function is not None:
            return self._function
        with compiling():
            # Another thread may have compiled it while this one waited.
            if self._function is None:
                for kernel in self.kernels:
                    link(kernel)
                write = partial(self._write_callback, data)
                self._function = c_function(DENSITY_SIGNATURE, write, self._store)
            return self._function

    def _write_callback(self, data: dict[str, Array]) -> Callable[..., int]:
        fields = []
        views = []
        for name, array in data.items():
            axes = [f"{name}_axis{axis}" for axis in range(array.ndim)]
            fields += [name, *axes]
            shape = "".join(f"record.{axis}, " for axis in axes)
            dtype = array.dtype.name.replace("bool", "bool_")
            views.append(f"carray(as_pointer(record.{name}), ({shape}), np.{dtype})")
        source = f"""
def {self.name}(size, point, gradient, value, data):
    record = carray(data, 1, layout)[0]
    logp, slopes, by_product = model(carray(point, size), {", ".join(views)})
    if record.{CURSOR}:
        copy_matrix(by_product, carray(as_pointer(record.{CURSOR}), by_product.shape, np.float64))
        record.{CURSOR} += by_product.size * by_product.itemsize
    value[0] = logp.item()
    return deliver(value[0], slopes, carray(gradient, size))
"""
        namespace = {
            "np": np,
            "carray": numba.carray,
            "as_pointer": as_pointer,
            "copy_matrix": _copy_matrix,
            "deliver": _deliver,
            "layout": np.dtype([(field, np.int64) for field in [*fields, CURSOR]]),
            "model": self._compile_graph(data),
        }
        return function_from(source, self.name, namespace)

    def _compile_graph(self, data: dict[str, Array]) -> Any:
        """A Numba function from the free vector and the data to the log density, gradient and by-product."""
        import pytensor
        import pytensor.tensor as pt

        model = self.build(data)
        (free,) = model.value_vars
        # In one graph, so that the likelihood and its by-product come from one call.
        logp = pt.add(*model.logp(sum=False))
        (by_product,) = model.replace_rvs_by_values([model[self.by_product]])
        inputs = {model[name]: model[name].type() for name in data}
        # This code is kept here, with a checksum. PyTensor's own cache would trust a damaged file.
        with pytensor.config.change_flags(numba__cache=False):
            function = pytensor.function(
                [free, *inputs.values()],
                [logp, pt.grad(logp, free), by_product],
                givens=inputs,
                mode="NUMBA",
                on_unused_input="ignore",
            )
        return function.vm.jit_fn


@inner
def _copy_matrix(source: Matrix, target: Matrix) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]


@inner
def _deliver(logp: float, slopes: Vector, gradient: Vector) -> int:
    total = logp
    for index in range(len(gradient)):
        gradient[index] = slopes[index]
        total += slopes[index]
    return 0 if np.isfinite(total) else NOT_FINITE
