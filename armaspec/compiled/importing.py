"""Import one module of a library without the rest of it.

A fit needs nutpie's compiled sampler and ArviZ's functions of plain arrays. Their packages would also import
Matplotlib, half of SciPy and parts of PyTensor, which takes longer than most fits. The modules loaded here
are private copies, so the libraries are whole for a program that imports them later.
"""

import builtins
import pkgutil
import sys
import threading
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

_lock = threading.RLock()
_resolved = cache(pkgutil.resolve_name)


def array_stats() -> Any:
    """``arviz_stats.base.array_stats``."""
    return module_alone("arviz_stats.base.array").array_stats


def module_alone(name: str) -> ModuleType:
    """The module, loaded without running the ``__init__`` of the packages above it, unless that has run."""
    with _lock:
        return _loaded(name)


class Deferred:
    """Stands for a module, or for a function of it, and imports it at the first call."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> "Deferred":
        return Deferred(f"{self._name}.{attribute}")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return _resolved(self._name)(*arguments, **options)


@cache
def _loaded(name: str) -> ModuleType:
    library = name.partition(".")[0]
    if library in sys.modules:
        return import_module(name)

    def import_within(wanted: str, *arguments: Any) -> Any:
        if wanted.startswith(f"{library}."):
            return module_alone(wanted)
        if wanted.partition(".")[0] == "scipy":
            return Deferred(wanted)
        return builtins.__import__(wanted, *arguments)

    spec = _spec_of(name)
    assert spec.loader
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_within}
    spec.loader.exec_module(module)
    return module


def _spec_of(name: str) -> ModuleSpec:
    """As `find_spec`, which would import the packages above it."""
    package = name.rpartition(".")[0]
    spec = (
        PathFinder.find_spec(name, _spec_of(package).submodule_search_locations)
        if package
        else find_spec(name)
    )
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return spec
