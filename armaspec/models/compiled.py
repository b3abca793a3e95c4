"""The PyMC model as the C function that nutpie calls.

nutpie's own wrapper is compiled afresh in each process and for each shape. This one takes any shape and
is kept on disk. The model is built when Numba first needs it, so with a warm cache PyMC is not imported.

The function reads its arrays through a table of integers; see `address_table`. NUTS moves z, with
x = shift + basis z: a dense mass matrix, known before warm-up starts.
"""

from functools import cache, lru_cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types

from armaspec.models.sources import MODEL_DIGEST
from armaspec.process.kernels.cache import cache_folder, cached_in, inner
from armaspec.process.kernels.callbacks import as_pointer
from armaspec.process.kernels.density import COMPLETE, KALMAN, PRIOR
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

DOUBLES = types.CPointer(types.float64)
LOGP_SIGNATURE = types.int64(types.int64, DOUBLES, DOUBLES, DOUBLES, types.CPointer(types.int64))
EXPAND_SIGNATURE = types.int64(types.int64, types.int64, DOUBLES, DOUBLES, types.voidptr)
FOLDER = cache_folder(MODEL_DIGEST)
SETTINGS, FORM, COLUMNS, LAGS, AFFINE, FACTOR = range(0, 18, 3)
RECOVERABLE = 3
CALLBACK_NAMES = ("complete_logp", "kalman_logp")


def address_table(*arrays: Array) -> Array:
    """The address and shape of settings, form, columns, lags and affine; then the factor's address."""
    entries = [(array.ctypes.data, *np.atleast_2d(array).shape) for array in arrays]
    return np.array([*(number for entry in entries for number in entry), 0], dtype=np.int64)


@numba.extending.register_jitable
def matrix_at(table: Any, start: int) -> Array:
    return numba.carray(as_pointer(table[start]), (table[start + 1], table[start + 2]))


@inner
def place(z: Array, affine: Array, x: Array) -> None:
    """``affine`` is the basis with the shift as one more row, or empty for x = z."""
    for i in range(len(z)):
        x[i] = affine[len(z), i] + dot(affine[i], z, len(z)) if len(affine) else z[i]


@inner
def deliver(logp: float, x_bar: Array, factor: Array, affine: Array, table: Any, z_bar: Array) -> int:
    size = len(z_bar)
    for i in range(size):
        z_bar[i] = 0.0 if len(affine) else x_bar[i]
    for i in range(len(affine) - 1):
        add_scaled(z_bar, x_bar[i], affine[i], size)
    if table[FACTOR]:
        out = as_pointer(table[FACTOR])
        for a in range(len(factor)):
            for b in range(len(factor)):
                out[a * len(factor) + b] = factor[a, b]
    return 0 if np.isfinite(logp + dot(z_bar, z_bar, size)) else RECOVERABLE


def lazy_model(gaps: bool, own: Any) -> Any:
    """A name that compiled code can call, which builds and compiles the PyMC model on first use."""

    def model(x: Any, settings: Any, form: Any, columns: Any, lags: Any) -> Any:
        raise NotImplementedError

    @numba.extending.overload(model, inline="always")
    def implement(x: Any, settings: Any, form: Any, columns: Any, lags: Any) -> Any:
        function = build(gaps, own)

        def call(x: Any, settings: Any, form: Any, columns: Any, lags: Any) -> Any:
            return function(x, settings, form, columns, lags)

        return call

    return model


@lru_cache(maxsize=4)
def build(gaps: bool, own: Any) -> Any:
    from armaspec.models.marginal import compile_logp

    return compile_logp(gaps, own)


model: Any = None


def callback(size: int, z: Any, z_bar: Any, value: Any, table: Any) -> int:
    """A template: `compiled_logp` binds ``model``. A closure would have no stable cache key."""
    x, affine = np.empty(size), matrix_at(table, AFFINE)
    place(numba.carray(z, size), affine, x)
    settings, form = matrix_at(table, SETTINGS)[0], matrix_at(table, FORM)
    logp, x_bar, factor = model(x, settings, form, matrix_at(table, COLUMNS), matrix_at(table, LAGS))
    value[0] = logp.item()
    return deliver(value[0], x_bar, factor, affine, table, numba.carray(z_bar, size))


def copy_draw(size: int, expanded: int, z: Any, out: Any, table: Any) -> int:
    for i in range(size):
        out[i] = z[i]
    return 0


@lru_cache(maxsize=64)
def compiled_logp(gaps: bool, own: Any = None) -> Any:
    PRIOR.load()
    (KALMAN if gaps else COMPLETE).load()
    bound = FunctionType(callback.__code__, globals() | {"model": lazy_model(gaps, own)})
    bound.__qualname__ = CALLBACK_NAMES[gaps]
    return cached_in(None if own else FOLDER, partial(numba.cfunc, LOGP_SIGNATURE), bound)


@cache
def compiled_expand() -> Any:
    return cached_in(FOLDER, partial(numba.cfunc, EXPAND_SIGNATURE), copy_draw)


def is_cached(gaps: bool) -> bool:
    return FOLDER is not None and any(FOLDER.glob(f"*/*{CALLBACK_NAMES[gaps]}*"))
