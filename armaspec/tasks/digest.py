"""A digest of data and of what functions compute, which is the same in every process.

A pickle is no basis for one: it holds an importable function by its name alone, and a script's class under
a random id.
"""

import copyreg
import hashlib
import inspect
import uuid
from collections.abc import Iterator, Mapping, MappingView, Set
from functools import cached_property
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.priors import Prior
from armaspec.tasks import code
from armaspec.tasks.probes import Order, Probed

ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
# Protocol 5 would hand over buffers, which cannot be taken apart further.
PICKLE_PROTOCOL = 4


class Reading(NamedTuple):
    """The digests of what a prior computed in this process."""

    probed: Probed
    values: str
    expressions: str


class Digester:
    """Digests values, and probes each prior among them only once.

    Attributes
    ----------
    met
        The readings of the priors in the latest digest.
    """

    def __init__(self) -> None:
        self.met: list[Reading] = []
        self._readings: dict[Any, Reading] = {}
        self._places: dict[int, tuple[int, Any]] = {}
        self._orders: tuple[Order, ...] = ()

    def __call__(self, value: Any, orders: tuple[Order, ...] = ()) -> str:
        """The digest in hexadecimal. ``orders`` are those at which any prior in the value will be used."""
        self.met = []
        self._places = {}
        self._orders = orders
        return self._of(value).hex()

    def _of(self, value: Any) -> bytes:
        if type(value) in ATOMS:
            return hashlib.sha256(repr(value).encode()).digest()
        if type(value) is np.ndarray and not value.dtype.hasobject:
            total = hashlib.sha256(f"array {value.dtype} {value.shape}".encode())
            total.update(value.tobytes())
            return total.digest()
        if id(value) in self._places:
            return self._of(["seen", self._places[id(value)][0]])
        # Values can refer to themselves. Holding each one keeps its id from being reused.
        self._places[id(value)] = len(self._places), value
        kind, parts = self._taken_apart(value)
        digests = [self._of(part) for part in parts]
        if not isinstance(value, FunctionType | type | ModuleType):
            # Code is read once. Equal data must count alike, whether or not it is one object.
            del self._places[id(value)]
        if kind == "set":
            digests.sort()
        return hashlib.sha256(b"".join([kind.encode(), *digests])).digest()

    def _taken_apart(self, value: Any) -> tuple[str, Any]:
        if isinstance(value, Prior):
            value = Probed(value, self._orders)
        if isinstance(value, Probed):
            reading = self._reading(value)
            return "prior", [reading.values, reading.expressions]
        for parts_of in (data_parts, program_parts):
            if found := parts_of(value):
                return found
        return "object", object_parts(value)

    def _reading(self, probed: Probed) -> Reading:
        key = id(probed.subject), tuple(probed.orders)
        if key not in self._readings:
            self._readings[key] = Reading(probed, digest(probed.values()), digest(probed.expressions()))
        self.met.append(self._readings[key])
        return self._readings[key]


def digest(value: Any) -> str:
    """The digest of one value, in hexadecimal."""
    return Digester()(value)


def data_parts(value: Any) -> tuple[str, Any] | None:
    """The kind and the content of a container, whatever its layout in memory and its caches."""
    if type(value) in (list, tuple) or isinstance(value, MappingView):
        return "sequence", value
    if isinstance(value, Set):
        return "set", value
    if type(value) is dict:
        return "mapping", list(value.items())
    if isinstance(value, np.ma.MaskedArray):
        return "masked", [np.ma.getmaskarray(value), value.compressed()]
    if isinstance(value, np.ndarray):
        return "array", [value.tolist() if value.dtype.hasobject else np.asarray(value)]
    if isinstance(value, pd.DataFrame):
        return "frame", [value.columns, value.index, [cells(column) for _, column in value.items()]]
    if isinstance(value, pd.Series):
        return "series", [value.name, value.index, cells(value)]
    if isinstance(value, pd.Index):
        return "index", [list(value.names), getattr(value, "freqstr", None), cells(value)]
    if isinstance(value, xr.DataArray):
        return "labelled", [value.name, value.dims, dict(value.indexes), value.attrs, value.to_numpy()]
    return None


def cells(column: pd.Series | pd.Index) -> list[Any]:
    """The type and the values of a column, which may be of an extension type."""
    if column.dtype == object:
        return column.tolist()
    return [str(column.dtype), pd.util.hash_pandas_object(column, index=False).to_numpy()]


def program_parts(value: Any) -> tuple[str, Any] | None:
    """The kind and the content of a function, class or module."""
    if isinstance(value, ModuleType):
        return "module", [value.__name__, None if code.is_installed(value) else code.members_of(value)]
    if callable(value) and (name := code.installed_name(value)):
        return "installed", name
    if isinstance(value, type):
        return "class", [value.__name__, value.__bases__, code.members_of(value)]
    if isinstance(value, CodeType):
        return "code", code.code_parts(value)
    if isinstance(value, FunctionType):
        return "function", code.function_parts(value)
    if isinstance(value, MethodType):
        return "method", [value.__func__, value.__self__]
    if isinstance(value, property):
        return "property", [value.fget]
    if isinstance(value, cached_property):
        return "property", [value.func]
    if isinstance(value, MemberDescriptorType):
        return "slot", [value.__name__]
    if inspect.getattr_static(value, "__wrapped__", None) is not None:
        # A cache, a static method or a compiler around a function.
        return "wrapper", [type(value), value.__wrapped__]
    return None


def object_parts(value: Any) -> list[Any]:
    """Its class and its state, as pickle would find them."""
    reduce = copyreg.dispatch_table.get(type(value))
    try:
        recipe = reduce(value) if reduce else value.__reduce_ex__(PICKLE_PROTOCOL)
    except TypeError:
        if isinstance(value, Mapping):
            return list(value.items())
        # Nothing shows that an open file, say, is as it was, so no saved result may stand for this one.
        return [uuid.uuid4().hex]
    if isinstance(recipe, str):
        return [type(value), recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]
