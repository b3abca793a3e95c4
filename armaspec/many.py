"""`fit_many`: thousands of channels or stations, on local processes or a cluster."""

import hashlib
import inspect
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.collection import Fits
from armaspec.errors import ConvergenceWarning, FitFailedWarning, InputError, ModelWarning
from armaspec.files import replacing
from armaspec.fitting import fit, fit_quietly
from armaspec.models.candidates import SeasonalOrder
from armaspec.presentation.findings import contradiction
from armaspec.priors import as_prior
from armaspec.progress import progress_bar
from armaspec.result import Fit, load
from armaspec.results.storage import to_bytes
from armaspec.tasks.checkpoints import Checkpoints
from armaspec.tasks.probes import Order, Probed
from armaspec.tasks.runner import Outcome, Runner, Task
from armaspec.types import Seed
from armaspec.validation import parse_order, seed_number

# More would scroll the warning's first line away. `Fits.failures` has them all.
MAX_NAMES_SHOWN = 10
# Hexadecimal digits of a derived seed: 60 bits fit in the signed integer that a saved fit records.
SEED_DIGITS = 15
WORKER_DIED = "Its worker process died, also when it ran alone. It may have run out of memory."


class Attempt(NamedTuple):
    """A series' fit in some form, with what `fit` would warn of; or None, and the ``failure``."""

    fit: Fit | bytes | Path | None = None
    failure: str = ""
    unconverged: str = ""
    misfit: str = ""

    @classmethod
    def judged(cls, result: Fit) -> "Attempt":
        """With the texts of its warnings."""
        advice = "" if result.converged else result.convergence_advice()
        return cls(result, unconverged=advice, misfit=contradiction(result._posterior))


def fit_many(
    frame: Any,
    order: tuple[int, int, int] | str = "auto",
    *,
    client: Any = None,
    seed: Seed = None,
    out: str | os.PathLike[str] | None = None,
    cores: int | None = None,
    progressbar: bool = True,
    **options: Any,
) -> Fits:
    """Fit each column. One that fails is named in a warning and in ``failures``, and the rest go on.

    Parameters
    ----------
    frame
        A DataFrame, a 2-D array or DataArray with time first, or a dict of series.
    client
        A Dask ``Client``. By default the fits run in ``cores`` local processes.
    seed
        A series' draws depend on this and on its name, not on where it runs or on the other series.
    out
        A folder in which each fit is saved as it completes. A rerun skips those that it finds there.
    **options
        Passed to `fit`.
    """
    series = named_series(frame)
    # The first series would use an iterator up.
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    options["order"] = order
    settings = checked_settings(options)
    saved = None if out is None else Checkpoints(out, ".nc", load, settings, orders_named(settings))
    seed = folder_seed(saved.folder) if saved and seed is None else seed_number(seed)

    def task_for(name: Any) -> Task:
        inputs = series[name], derived_seed(f"{seed}{str(name)!r}".encode())
        return Task(
            name, (*inputs, options, saved is not None), saved.locate(name, inputs) if saved else None
        )

    # `read_many` gives an error in place of a series that it could not read.
    attempts = {name: Attempt(failure=str(y)) for name, y in series.items() if isinstance(y, InputError)}
    tasks = map(task_for, [name for name in series if name not in attempts])
    with (
        progress_bar(f"Fitting {len(series):,} series", len(series), progressbar) as update,
        closing(Runner(cores, client).outcomes(fit_one, tasks, saved)) as outcomes,
    ):
        for outcome in outcomes:
            attempts[outcome.task.key] = kept(outcome, saved)
            update(completed=len(attempts))
    return gathered({name: attempts[name] for name in series})


def named_series(frame: Any) -> dict[Any, Any]:
    """Each series under its name."""
    if isinstance(frame, xr.DataArray) and frame.ndim == 2:
        time = "time" if "time" in frame.dims else frame.dims[0]
        frame = frame.transpose(time, ...).to_pandas()
    elif isinstance(frame, np.ndarray) and frame.ndim == 2:
        frame = pd.DataFrame(frame)
    if isinstance(frame, pd.DataFrame) and frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The column {repeated!r} occurs more than once.")
    if not isinstance(frame, pd.DataFrame | Mapping) or not (series := dict(frame.items())):
        raise InputError(
            "fit_many takes a DataFrame or 2-D array with a series in each column, or a dict of series."
        )
    return series


def checked_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Every argument of `fit`, so that a default counts the same whether or not it is spelled out."""
    bound = inspect.signature(fit).bind(None, **options)
    bound.apply_defaults()
    settings = dict(bound.arguments)
    parse_order(settings["order"], settings["d"])
    settings["prior"] = as_prior(settings["prior"])
    if callable(settings["order_prior"]):
        settings["order_prior"] = Probed(settings["order_prior"])
    return settings


def orders_named(settings: dict[str, Any]) -> tuple[Order, ...]:
    """The orders that the settings ask for by number."""
    orders = []
    with suppress(TypeError, ValueError):  # `fit` says what is wrong with them.
        if not isinstance(settings["order"], str):
            orders.append((int(settings["order"][0]), int(settings["order"][2])))
        elif settings["candidates"] is not None:
            orders += [(int(p), int(q)) for p, q in settings["candidates"]]
        elif isinstance(settings["order_prior"], Mapping):
            orders += [(int(p), int(q)) for p, q in settings["order_prior"]]
        if seasonal := SeasonalOrder.checked(settings["seasonal_order"]):
            orders.append((seasonal.p, seasonal.q))
    return tuple(orders)


def derived_seed(source: bytes) -> int:
    """A seed that depends on these bytes alone."""
    return int(hashlib.sha256(source).hexdigest()[:SEED_DIGITS], 16)


def folder_seed(folder: Path) -> int:
    """Without a seed, a folder keeps the one first drawn for it, so that a rerun resumes."""
    file = folder / "seed.txt"
    content = file.read_bytes().strip() if file.is_file() else b""
    if content:
        # Anything but a number may be the user's own file, which stays, and serves as well.
        return int(content) if content.isdigit() else derived_seed(content)
    seed = seed_number(None)
    with replacing(file) as scratch:
        scratch.write_text(str(seed))
    return seed


def fit_one(y: Any, seed: int, options: dict[str, Any], as_bytes: bool) -> Attempt:
    """A worker's task. A fit as the bytes of its file spares the worker the need for a shared disk."""
    try:
        result = fit_quietly(y, seed=seed, cores=1, progressbar=False, **options)
        return Attempt.judged(result)._replace(fit=to_bytes(result.idata) if as_bytes else result)
    except Exception as error:  # One series must not stop the rest, whatever its fault.
        return Attempt(failure=reason_for(error))


def reason_for(error: Exception) -> str:
    """An error as an entry of ``failures``."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def kept(outcome: Outcome, saved: Checkpoints | None) -> Attempt:
    """What stays in memory of a task. With a folder, the fit is saved and only its path stays."""
    if outcome.death is not None:
        return Attempt(failure=WORKER_DIED)
    if outcome.resumed:
        return Attempt.judged(outcome.result)._replace(fit=outcome.file)
    attempt = outcome.result
    if saved is None or outcome.file is None or attempt.fit is None:
        return attempt
    saved.save(outcome.file, attempt.fit)
    return attempt._replace(fit=outcome.file)


def gathered(attempts: dict[Any, Attempt]) -> Fits:
    """The fits, with one warning for each kind of trouble."""
    fits = {name: attempt.fit for name, attempt in attempts.items() if isinstance(attempt.fit, Fit | Path)}
    failures = {name: attempt.failure for name, attempt in attempts.items() if name not in fits}
    unconverged = {name: attempt.unconverged for name, attempt in attempts.items() if attempt.unconverged}
    misfits = {name: attempt.misfit for name, attempt in attempts.items() if attempt.misfit}
    warn_of(failures, "could not be fitted", FitFailedWarning)
    warn_of(unconverged, "did not converge", ConvergenceWarning)
    warn_of(misfits, "cannot be described by the model", ModelWarning)
    return Fits(fits, failures)


def warn_of(troubles: dict[Any, str], what: str, category: type[Warning]) -> None:
    """One warning that names the series, at the line that called `fit_many`."""
    if troubles:
        lines = [f"{name!r}: {trouble}" for name, trouble in list(troubles.items())[:MAX_NAMES_SHOWN]]
        warnings.warn("\n  ".join([f"{len(troubles)} series {what}:", *lines]), category, stacklevel=4)
