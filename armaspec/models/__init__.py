"""The PyMC side: Ops, the ARMA distribution, the sampled model, sampling and evidence.

`ARMA`, `add_coefficients` and `sample` serve users' own models.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from armaspec.models.distribution import ARMA
    from armaspec.models.own import add_coefficients, sample

__all__ = ["ARMA", "add_coefficients", "sample"]


def __getattr__(name: str) -> Any:
    # A fit with a warm cache has no need of PyMC itself, which is slow to import.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'distribution' if name == 'ARMA' else 'own'}"), name)
