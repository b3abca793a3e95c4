"""Bayesian spectral estimation with ARMA models. Start with `fit`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from armaspec.errors import ConvergenceWarning, FitFailedWarning, InputError, ModelWarning
from armaspec.version import __version__

if TYPE_CHECKING:
    from armaspec import diagnostics, experiments, models, priors
    from armaspec.approximate import approximate_spectrum
    from armaspec.comparison import Comparison, compare, kl_loss
    from armaspec.fitting import fit
    from armaspec.many import Fits, fit_many
    from armaspec.process import Process
    from armaspec.result import Fit, load
    from armaspec.series import read_many, read_series, read_table

# Each name is imported when first used, which keeps `import armaspec` and `--help` quick.
_HOMES = {
    "approximate": ["approximate_spectrum"],
    "comparison": ["Comparison", "compare", "kl_loss"],
    "fitting": ["fit"],
    "many": ["Fits", "fit_many"],
    "process": ["Process"],
    "result": ["Fit", "load"],
    "series": ["read_many", "read_series", "read_table"],
}

__all__ = [
    "Comparison",
    "ConvergenceWarning",
    "Fit",
    "FitFailedWarning",
    "Fits",
    "InputError",
    "ModelWarning",
    "Process",
    "__version__",
    "approximate_spectrum",
    "compare",
    "diagnostics",
    "experiments",
    "fit",
    "fit_many",
    "kl_loss",
    "load",
    "models",
    "priors",
    "read_many",
    "read_series",
    "read_table",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"armaspec.{home}"), name)
    if name in __all__:
        return import_module(f"armaspec.{name}")
    raise AttributeError(f"module 'armaspec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
