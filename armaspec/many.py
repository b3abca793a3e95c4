"""`fit_many`: thousands of channels or stations, on local processes or a cluster."""

import hashlib
import inspect
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.comparison import check_same_rate
from armaspec.diagnostics.spectra import GRID
from armaspec.errors import ConvergenceWarning, FitFailedWarning, InputError
from armaspec.files import replacing
from armaspec.fitting import fit
from armaspec.priors import as_prior
from armaspec.progress import progress_bar
from armaspec.result import Fit, load
from armaspec.series import as_observations
from armaspec.storage import to_bytes
from armaspec.tasks import Runner, core_count
from armaspec.types import Seed
from armaspec.validation import parse_order, seed_number
from armaspec.version import __version__

NAMES_SHOWN = 10


class Fits(Mapping[Any, Fit]):
    """Each series' name and its `Fit`. With an output folder, a fit is read from it when asked for.

    Attributes
    ----------
    failures
        The name of each series that has no fit, and the reason.
    files
        With an output folder, the file of each fit.
    """

    def __init__(self, fits: dict[Any, Fit | Path], failures: dict[Any, str]) -> None:
        self._fits, self.failures = fits, failures
        self.files = {name: found for name, found in fits.items() if isinstance(found, Path)}

    def __getitem__(self, name: Any) -> Fit:
        found = self._fits[name]
        return load(found) if isinstance(found, Path) else found

    def __iter__(self) -> Iterator[Any]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        return f"<Fits: {len(self)} fitted, {len(self.failures)} failed>"

    def spectra(
        self, freq: ArrayLike | None = None, estimator: str = "mean", prob: float = 0.9
    ) -> xr.Dataset:
        """Every `Fit.spectrum` in one Dataset on (series, freq), with ``converged`` for each series."""
        tables, first = [], None
        for result in self.values():
            first = first or result
            check_same_rate([first, result])
            grid = (np.arange(GRID) + 0.5) / (2 * GRID) * first.fs if freq is None else freq
            tables.append(result.spectrum(grid, estimator, prob).assign(converged=result.converged))
        if not tables:
            raise InputError("No series could be fitted, so there are no spectra.")
        names = pd.Index(list(self), name="series", tupleize_cols=False)
        return xr.concat(tables, names, combine_attrs="drop_conflicts")


def fit_one(y: Any, seed: int, options: dict[str, Any], as_file: bool) -> tuple[Fit | bytes | None, str]:
    """The fit, or None; and what went wrong, if anything. Bytes spare a worker the need for a shared disk."""
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The caller raises it.
            result = fit(y, seed=seed, cores=1, progressbar=False, **options)
    except Exception as error:  # One series must not stop the rest, whatever its fault.
        return None, str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return to_bytes(
        result.idata
    ) if as_file else result, "" if result.converged else result.convergence_advice()


def digest(*parts: Any) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return total.hexdigest()


def file_for(folder: Path, name: Any, y: Any, seed: int, options: dict[str, Any], settings: str) -> Path:
    """Its name holds a digest of the data and the settings, so that no other fit is taken for it."""
    seen = as_observations(y, options.get("exog"), options.get("fs"), options.get("unit"))
    key = digest(seen.values, seen.exog, seen.name, seen.exog_names, seen.axis.to_json(), seed, settings)
    return folder / f"{re.sub(r'[^A-Za-z0-9]+', '_', str(name)).strip('_')[:40] or 'series'}-{key[:20]}.nc"


def settings_digest(options: dict[str, Any]) -> str:
    """Functions count by their code, which their repr does not show."""
    bound = inspect.signature(fit).bind(None, **options)
    bound.apply_defaults()
    values = bound.arguments | {"exog": None, "prior": as_prior(bound.arguments["prior"])}
    plain: tuple[type, ...] = (str, int, float, type(None), list, tuple)
    return digest(
        __version__, *(v if isinstance(v, plain) else cloudpickle.dumps(v) for v in values.values())
    )


def folder_seed(folder: Path) -> int:
    """Without a seed, a folder keeps the one first drawn for it, so that a rerun resumes."""
    file = folder / "seed.txt"
    if not file.exists():
        with replacing(file) as scratch:
            scratch.write_text(str(seed_number(None)))
    return int(file.read_text())


def named_series(frame: Any) -> dict[Any, Any]:
    if isinstance(frame, xr.DataArray) and frame.ndim == 2:
        frame = frame.transpose("time" if "time" in frame.dims else frame.dims[0], ...).to_pandas()
    elif isinstance(frame, np.ndarray) and frame.ndim == 2:
        frame = pd.DataFrame(frame)
    if isinstance(frame, pd.DataFrame) and frame.columns.has_duplicates:
        raise InputError(
            f"The column {frame.columns[frame.columns.duplicated()][0]!r} occurs more than once."
        )
    if not isinstance(frame, pd.DataFrame | Mapping) or not (series := dict(frame.items())):
        raise InputError(
            "fit_many takes a DataFrame or 2-D array with a series in each column, or a dict of series."
        )
    return series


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
    series, options = named_series(frame), {"order": order, **options}
    parse_order(order, options.get("d"))
    settings, folder = settings_digest(options), None if out is None else Path(out).expanduser()
    seed = folder_seed(folder) if folder and seed is None else seed_number(seed)
    fits: dict[Any, Any] = {}
    failures, unconverged, files = {}, {}, {}

    def tasks(advance: Callable[..., Any]) -> Iterator[tuple[Any, tuple[Any, ...]]]:
        for name, y in series.items():
            own = int(digest(seed, str(name))[:15], 16)
            try:
                if isinstance(y, InputError):
                    raise y
                if folder:
                    files[name] = file_for(folder, name, y, own, options, settings)
            except InputError as error:
                failures[name] = str(error)
            else:
                if not (folder and files[name].exists()):
                    yield name, (y, own, options, folder is not None)
                    continue
                fits[name] = files[name]
            advance(advance=1)

    runner = Runner(min(core_count(cores), len(series)), client)
    with progress_bar(f"Fitting {len(series):,} series", len(series), progressbar) as update:
        for name, (result, trouble) in runner.as_completed(fit_one, tasks(update)):
            if isinstance(result, bytes):
                with replacing(files[name]) as scratch:
                    scratch.write_bytes(result)
            if result is None:
                failures[name] = trouble
            else:
                fits[name] = files.get(name, result)
                if trouble:
                    unconverged[name] = trouble
            update(advance=1)
    warn_of(failures, "could not be fitted", FitFailedWarning)
    warn_of(unconverged, "did not converge", ConvergenceWarning)
    return Fits({name: fits[name] for name in series if name in fits}, failures)


def warn_of(troubles: dict[Any, str], what: str, category: type[Warning]) -> None:
    if troubles:
        lines = [f"{name!r}: {trouble}" for name, trouble in list(troubles.items())[:NAMES_SHOWN]]
        warnings.warn("\n  ".join([f"{len(troubles)} series {what}:", *lines]), category, stacklevel=3)
