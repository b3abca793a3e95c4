"""Sample a user's own PyMC model with the driver that `armaspec.fit` uses."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import xarray as xr
from arviz_base import dict_to_dataset

from armaspec.compiled.density import CompiledDensity
from armaspec.compiled.nuts import NutsSettings, UsersModel
from armaspec.errors import ConvergenceWarning, InputError
from armaspec.models import pair_move
from armaspec.models.natural import BRIDGE_SUFFIX
from armaspec.models.parameters import Parameters
from armaspec.models.pointwise import add_log_likelihood
from armaspec.models.variables import ToFree
from armaspec.progress import progress_bar
from armaspec.sampling import driver
from armaspec.sampling.chains import Request, run_nuts
from armaspec.sampling.density import LogDensity, Move
from armaspec.sampling.modes import Mode, climbed, distinct_modes
from armaspec.sampling.samples import Sample
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.tasks import core_count
from armaspec.threads import Workers, one_blas_thread
from armaspec.types import Matrix, Seed, Vector
from armaspec.validation import generator, whole

# The pilot run knows no scales, so it warms up at length, over a wide bridge.
PILOT = Effort(NutsSettings(tune=400, target_accept=0.85, maxdepth=8))
PILOT_DRAWS = 150
PILOT_CHAINS = 4
PILOT_BRIDGE_WIDTH = 0.2
# Climbs from pilot draws with new random coefficients, for each coefficient.
CLIMBS_PER_COEFFICIENT = 8
# No direction is taken to be wider than this many of the pilot's standard deviations.
WIDEST = 3.0
# As for the trees of `Fit.predictive`. A larger table is left to `add_log_likelihood`.
MAX_POINTWISE_VALUES = 20_000_000


class Coefficients(NamedTuple):
    """One set of coefficients: its variable's name, and its place in the model's free vector."""

    name: str
    parameters: Parameters
    place: slice


@dataclass(frozen=True, eq=False)
class UsersDensity(LogDensity):
    """``spreads`` are rough posterior standard deviations."""

    model: UsersModel
    sets: list[Coefficients]
    spreads: Vector | None = None
    bridge_width: float = 0.0

    @cached_property
    def compiled(self) -> CompiledDensity:
        walled = [own.name for own in self.sets if own.parameters.has_wall]
        return self.model.density(**{name + BRIDGE_SUFFIX: self.bridge_width for name in walled})

    @property
    def information(self) -> float:
        return 1.0 if self.spreads is None else float(self.spreads.min() ** -2)

    @property
    def scales(self) -> Vector:
        return super().scales if self.spreads is None else np.maximum(1.0, WIDEST * self.spreads)

    @property
    def has_wall(self) -> bool:
        return any(own.parameters.has_wall for own in self.sets)

    def log_wall(self, points: Matrix) -> Vector:
        walls = [own.parameters.log_wall(own.parameters.pacf(points[:, own.place])) for own in self.sets]
        return np.min([np.zeros(len(points)), *walls], axis=0)

    def bridged(self, width: float) -> "UsersDensity":
        return replace(self, bridge_width=width)

    @property
    def move(self) -> Move | None:
        movable = [own for own in self.sets if pair_move.applies(own.parameters.specification)]

        def move_each(points: Matrix, examples: Matrix, offers: int, rng: np.random.Generator) -> Matrix:
            for own in movable:
                points = pair_move.PairMove(self, own.parameters, own.place)(points, examples, offers, rng)
            return points

        return move_each if movable else None


def sample(
    model: Any = None,
    draws: int = 1000,
    chains: int = 4,
    cores: int | None = None,
    seed: Seed = None,
    progressbar: bool = True,
) -> xr.DataTree:
    """Like ``pm.sample``, but it crosses the wall where AR and MA roots cancel, and jumps between modes.

    The draws are unweighted, and the trace has pointwise ``log_likelihood`` terms. Poor diagnostics bring
    more effort, and then a `ConvergenceWarning`.
    """
    model = pm.modelcontext(model)
    rng = generator(seed)
    draws = whole(draws, "draws", 10)
    chains = whole(chains, "chains", 1)
    if model.discrete_value_vars:
        raise InputError("NUTS cannot move discrete variables. Sum them out, or use pm.sample.")
    compiled = UsersModel(model)
    sets = [
        Coefficients(variable.name, transform.parameters, compiled.places[model.rvs_to_values[variable].name])
        for variable, transform in model.rvs_to_transforms.items()
        if isinstance(transform, ToFree)
    ]
    with one_blas_thread(), progress_bar("Warming up", None, progressbar) as update:
        workers = Workers(core_count(cores), update if progressbar else None)
        density, modes = explore(UsersDensity(compiled, sets), workers, rng)
        found = driver.sample(density, modes, Request(draws, chains, workers), rng)
    if not found.convergence.converged:
        message = f"Not converged, even at the highest effort: {found.convergence}."
        warnings.warn(f"{message} Try a lower order or more draws.", ConvergenceWarning, stacklevel=2)
    return trace_of(model, compiled, found, chains)


def explore(
    density: UsersDensity, workers: Workers, rng: np.random.Generator
) -> tuple[UsersDensity, list[Mode]]:
    """A pilot run gives the scales, and starts for a search if the coefficients may have several modes."""
    starts = np.array(
        [density.model.initial_point(int(seed)) for seed in rng.integers(2**31, size=PILOT_CHAINS)]
    )
    if not np.isfinite(density.evaluate(starts).logp).any():
        raise InputError("The model's log density is not finite at its starting points. See model.debug().")
    request = Request(PILOT_DRAWS, PILOT_CHAINS, workers)
    pilot = run_nuts(density.bridged(PILOT_BRIDGE_WIDTH), starts, np.eye(density.size), PILOT, request, rng)
    rough = pilot.points
    covariance = np.atleast_2d(np.cov(rough.T))
    density = replace(density, spreads=np.sqrt(np.diag(covariance)))

    with_ma = [own for own in density.sets if any(pair.q for pair in own.parameters.specification.pairs)]
    if with_ma and density.size <= 2 * TUNING.mixture_reach:
        count = CLIMBS_PER_COEFFICIENT * sum(own.parameters.specification.size for own in with_ma)
        starts = rng.choice(rough, 2 * count)
        for own in with_ma:
            starts[count:, own.place] = rng.normal(size=(count, own.parameters.specification.size))
        if len(modes := distinct_modes(density, climbed(density, starts))) > 1:
            return density, modes
    # A hierarchical model's own mode may lie far from its mass, so the pilot's moments take its place.
    trust = len(rough) / (len(rough) + 10 * density.size)
    basis = np.linalg.cholesky(trust * covariance + (1 - trust) * np.diag(np.diag(covariance)))
    return density, [Mode.at(rough.mean(axis=0), pilot.evaluation.logp.max(), basis)]


def trace_of(model: Any, compiled: UsersModel, found: Sample, chains: int) -> xr.DataTree:
    """With the groups that ``pm.sample`` gives."""
    converter = pm.backends.arviz
    coords, dims = converter.coords_and_dims_for_inferencedata(model)
    variables = compiled.variables(found.chains.points.reshape(chains, -1, found.chains.points.shape[1]))
    statistics = found.chains.statistics | {"lp": found.chains.evaluation.logp}
    observed = converter.find_observations(model)
    drawn = {
        "posterior": {name: values for name, values in variables.items() if name in model.named_vars},
        "sample_stats": {name: values.reshape(chains, -1) for name, values in statistics.items()},
    }
    given = {"observed_data": observed, "constant_data": converter.find_constants(model)}
    groups = {name: dict_to_dataset(data, coords=coords, dims=dims) for name, data in drawn.items()}
    groups |= {
        name: dict_to_dataset(data, coords=coords, dims=dims, sample_dims=[])
        for name, data in given.items()
        if data
    }
    trace = xr.DataTree.from_dict(groups)
    values = len(found.chains.points) * sum(np.size(own) for own in observed.values())
    return add_log_likelihood(trace, model) if 0 < values <= MAX_POINTWISE_VALUES else trace
