"""ARMA coefficients under any prior in a user's own PyMC model, and a sampler that crosses the wall."""

import warnings
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from armaspec.errors import ConvergenceWarning, InputError
from armaspec.models.bridge import WIDTH, kept_draws, run_length
from armaspec.models.convergence import assess
from armaspec.models.marginal import coefficients_of, log_prior_of
from armaspec.models.orders import checked_order
from armaspec.models.target import form_array, settings_array
from armaspec.priors import Prior, as_prior
from armaspec.priors.draws import draw_pacf
from armaspec.process.kernels.density import BRIDGE
from armaspec.process.kernels.resultants import log_resultants
from armaspec.types import Array, Seed
from armaspec.validation import generator, whole

BRIDGE_NAME = "arma_bridge"
PILOT_WIDTH = 0.2
# Draws run for each one kept, and the target acceptance, at each level of effort.
EFFORTS = [(1, 0.9), (4, 0.95), (16, 0.99)]


def add_coefficients(
    p: int, q: int, prior: str | Prior = "superharmonic", *, n: int | None = None, prefix: str = ""
) -> tuple[Any, Any]:
    """Add stationary and invertible vectors ``ar`` and ``ma`` to the current model, and return them.

    Parameters
    ----------
    n
        The length of the series. A prior needs it if its posterior must be bounded, as Jeffreys' for q ≥ 2.
    prefix
        Starts the name of each variable, for models with several sets of coefficients.
    """
    (p, q), prior = checked_order(p, q), as_prior(prior)
    if p + q == 0:
        return pt.zeros(0), pt.zeros(0)
    form = form_array(prior, p, q, 2 if n is None else whole(n, "n", 2))
    if n is None and (form[0] > -1).any():
        raise InputError(
            f"The {prior.name} posterior is improper for q ≥ 2 unless bounded. Give the series' length n."
        )
    settings, own = pt.as_tensor(settings_array(prior, p, q)), (prior.term, p, q) if prior.term else None
    if p and q and prior.form(p, q).wall > 0:
        settings = settings[BRIDGE].set(pm.Data(f"{prefix}{BRIDGE_NAME}", np.float64(0)))

    def draw(*parameters: Any, rng: Any, size: Any) -> Array:
        shape = tuple(size or ())
        return np.arctanh(draw_pacf(prior, p, q, int(np.prod(shape)), rng)).reshape(*shape, p + q)

    x = pm.CustomDist(
        f"{prefix}arma_free",
        settings,
        # Away from the wall, which passes through zero.
        np.linspace(0.1, 0.3, p + q),
        logp=lambda value, settings, start: log_prior_of(value, settings, form, own),
        random=draw,
        support_point=lambda rv, size, settings, start: start,
        signature="(s),(k)->(k)",
    )
    ar, ma = coefficients_of(x, pt.as_tensor(form), p, q)
    return pm.Deterministic(f"{prefix}ar", ar) if p else ar, pm.Deterministic(f"{prefix}ma", ma) if q else ma


def log_wall(posterior: Any, bridge: str) -> Array:
    ar, ma = (posterior[bridge.removesuffix(BRIDGE_NAME) + name].values for name in ("ar", "ma"))
    log_r, log_c = log_resultants(np.array(ar.reshape(-1, ar.shape[-1])), -ma.reshape(-1, ma.shape[-1]))
    return (log_r - log_c).reshape(ar.shape[:2])


def sample(
    model: Any = None,
    draws: int = 1000,
    chains: int = 4,
    cores: int | None = None,
    seed: Seed = None,
    progressbar: bool = True,
) -> xr.DataTree:
    """Like ``pm.sample``, but over a bridge across the wall where AR and MA roots cancel.

    Under `jeffreys` or `superharmonic` a mixed order's prior vanishes there, and plain NUTS seldom crosses.
    The draws that come back are exact and unweighted. Poor diagnostics bring more effort, then a warning.
    """
    import nutpie

    model, rng = pm.modelcontext(model), generator(seed)
    draws, chains = whole(draws, "draws", 10), whole(chains, "chains", 1)
    compiled = nutpie.compile_pymc_model(model)

    def run(widths: dict[str, float], length: int, accept: float) -> Any:
        return nutpie.sample(
            compiled.with_data(**widths),
            draws=length,
            tune=500,
            chains=chains,
            cores=cores,
            target_accept=accept,
            seed=int(rng.integers(2**63)),
            progress_bar=progressbar,
            save_warmup=False,
        )

    widths = {name: PILOT_WIDTH for name in model.named_vars if name.endswith(BRIDGE_NAME)}
    trace: Any = run(widths, 300, 0.9) if widths else None
    for thinning, accept in EFFORTS:
        picks: list[Array | None] = [None]
        length = thinning * draws
        for name in widths:
            rough = log_wall(trace["posterior"], name)
            widths[name] = WIDTH * float(np.exp(np.median(rough))) / len(widths)
            length = run_length(rough, widths[name], length)
        while any(pick is None for pick in picks):
            trace = run(widths, length, accept)
            log_chance = np.zeros((chains, length))
            for name, width in widths.items():
                log_chance -= np.log(np.hypot(1, width * np.exp(-log_wall(trace["posterior"], name))))
            picks, length = [kept_draws(chance, draws, rng) for chance in log_chance], 2 * length
        kept = xr.DataArray(np.array(picks), dims=("chain", "draw"))
        groups = {
            group: trace[group]
            .to_dataset()
            .drop_vars("draw")
            .isel(draw=kept)
            .assign_coords(draw=np.arange(draws))
            for group in ("posterior", "sample_stats")
        }
        judged = [
            groups["posterior"][variable.name].values.reshape(chains, draws, -1)
            for variable in model.free_RVs
        ]
        convergence = assess(np.concatenate(judged, axis=-1), groups["sample_stats"]["diverging"].values)
        if convergence.converged:
            break
    else:
        message = (
            f"Not converged, even at the highest effort: {convergence}. Try a lower order or more draws."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return xr.DataTree.from_dict(groups | data_groups(model))


def data_groups(model: Any) -> dict[str, xr.Dataset]:
    from arviz_base import dict_to_dataset

    converter = pm.backends.arviz
    coords, dims = converter.coords_and_dims_for_inferencedata(model)
    found = {
        "observed_data": converter.find_observations(model),
        "constant_data": converter.find_constants(model),
    }
    return {
        name: dict_to_dataset(data, coords=coords, dims=dims, sample_dims=[]) for name, data in found.items()
    }
