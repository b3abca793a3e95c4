"""nutpie's NUTS on a compiled density, and a user's PyMC model as such a density."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from numba import types

from armaspec.compiled.caching import compiled, compiling
from armaspec.compiled.density import Callback, CompiledDensity
from armaspec.compiled.importing import module_alone
from armaspec.compiled.pointers import DOUBLES
from armaspec.interrupts import check_interrupt
from armaspec.types import Array, Matrix, Vector

# How nutpie asks for the values to store: (size, stored size, point, values out, data) to a status.
STORE_SIGNATURE = types.int64(types.int64, types.int64, DOUBLES, DOUBLES, types.voidptr)
# nutpie's names for its statistics, and ArviZ's.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "depth": "tree_depth",
    "mean_tree_accept": "acceptance_rate",
}
SECONDS_BETWEEN_CHECKS = 0.2
MILLISECONDS_BETWEEN_REPORTS = 100
# In posterior standard deviations, for a whitened density.
START_JITTER = 0.1


class NutsSettings(NamedTuple):
    """nutpie's own arguments."""

    tune: int
    target_accept: float
    maxdepth: int


class Chain(NamedTuple):
    """The draws after warm-up, of shape (draw, size), and NUTS's statistics for each."""

    points: Matrix
    statistics: dict[str, Array]


def _store_point(size: int, stored_size: int, point: Any, stored: Any, data: Any) -> int:
    for i in range(size):
        stored[i] = point[i]
    return 0


def _nutpie_model(nutpie: Any, density: CompiledDensity) -> Any:
    """The record that nutpie's sampler takes for a compiled PyMC model, filled in by hand."""
    size = density.size
    function, data = density.callback
    attempts = itertools.count()

    def initial_point(seed: int) -> Vector:
        # nutpie refuses a start with a slope of exactly zero, and asks again.
        return np.random.default_rng(seed).normal(scale=START_JITTER if next(attempts) else 0, size=size)

    def no_adapter(*arguments: Any) -> None:
        raise NotImplementedError("Only a normalising flow would ask for it.")

    # nutpie keeps ``density`` alive while it samples, and so all that the addresses point to.
    logp = nutpie.LogpFunc(function, data, density)
    store = nutpie.ExpandFunc(size, size, compiled(STORE_SIGNATURE, _store_point).address, data, density)
    dimensions: dict[str, int] = {}
    variables = nutpie.PyVariable.new_variables(["point"], ["float64"], [(size,)], dimensions, {})
    return nutpie.PyMcModel(logp, store, variables, size, dimensions, {}, initial_point, no_adapter)


def run_chain(
    density: CompiledDensity,
    draws: int,
    seed: int,
    settings: NutsSettings,
    on_progress: Callable[[int], Any] | None = None,
) -> Chain:
    """One chain from the origin. ``on_progress`` receives the number of steps done, warm-up included."""
    nutpie = module_alone("nutpie._lib")

    def report(chains: list[Any]) -> None:
        assert on_progress
        on_progress(chains[0].finished_draws)

    options = nutpie.PyNutsSettings.Diag(seed)
    options.update({"target_accept": settings.target_accept, "maxdepth": settings.maxdepth})
    options.update({"num_tune": settings.tune, "num_draws": draws, "num_chains": 1})
    sampler = nutpie.PySampler.from_pymc(
        settings=options,
        cores=1,
        model=_nutpie_model(nutpie, density),
        progress_type=nutpie.ProgressType.none(),
        extra_callback=report if on_progress else None,
        extra_callback_rate=MILLISECONDS_BETWEEN_REPORTS,
        store=nutpie.PyStorage.arrow(),
    )
    _wait_for(sampler)
    (values,), (statistics,) = sampler.take_results().get_arrow_trace()
    column = values.column("point")
    points = pyarrow.array(column).flatten().to_numpy().reshape(len(column), -1)
    kept = slice(settings.tune, None)
    return Chain(
        points[kept], {name: statistics.column(own).to_numpy()[kept] for own, name in STATISTICS.items()}
    )


def _wait_for(sampler: Any) -> None:
    """In short spells, so that Ctrl-C gets through."""
    try:
        while True:
            try:
                sampler.wait(SECONDS_BETWEEN_CHECKS)
                return
            except TimeoutError:
                check_interrupt()
    except BaseException:
        sampler.abort()
        raise


class UsersModel:
    """Any PyMC model, compiled by nutpie. A point holds its free variables, transformed and in a row."""

    def __init__(self, model: Any) -> None:
        import nutpie

        with compiling():
            self._compiled = nutpie.compile_pymc_model(model)
            # Numba compiles these two at their first call.
            self._compiled.expand_func(self.initial_point(0))
        names, places, shapes = self._compiled.shape_info
        self.places: dict[str, slice] = dict(zip(names, places, strict=True))
        self._shapes = dict(zip(names, shapes, strict=True))

    def density(self, **data: float) -> CompiledDensity:
        """The log density, with other values for some of the model's ``pm.Data``."""
        bound = self._compiled.with_data(**data)
        callback = Callback(bound.compiled_logp_func.address, bound.user_data.ctypes.data)
        return CompiledDensity(callback, bound.n_dim, bound)

    def initial_point(self, seed: int) -> Array:
        """PyMC's starting point, with its jitter."""
        return self._compiled.initial_point_func(seed)

    def variables(self, points: Array) -> dict[str, Array]:
        """Every variable of the model, deterministic ones included, for ``points`` of shape (..., size)."""
        rows = np.array(
            [self._compiled.expand_func(point)[0] for point in points.reshape(-1, points.shape[-1])]
        )
        return {
            name: rows[:, place].reshape(*points.shape[:-1], *self._shapes[name])
            for name, place in self.places.items()
        }
