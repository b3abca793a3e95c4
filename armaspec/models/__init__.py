"""The PyMC models: those that `armaspec.fit` samples, and the parts for users' own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armaspec.models.distribution import ARMA
    from armaspec.models.natural import add_coefficients, build_model
    from armaspec.models.own import sample
    from armaspec.models.pointwise import add_log_likelihood

__all__ = ["ARMA", "add_coefficients", "add_log_likelihood", "build_model", "sample"]

_HOMES = {
    "ARMA": "distribution",
    "add_coefficients": "natural",
    "add_log_likelihood": "pointwise",
    "build_model": "natural",
    "sample": "own",
}


def __getattr__(name: str) -> Any:
    # A fit with a warm cache has no need of PyMC itself, which is slow to import.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
