"""`Fits`: the result of `fit_many`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.comparison import check_same_rate
from armaspec.errors import InputError
from armaspec.process.grids import midpoints
from armaspec.result import Fit, load
from armaspec.types import Array

# As many as a single fit's default grid starts from.
FREQUENCIES = 512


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
        self._fits = fits
        self.failures = failures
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
        if not self:
            raise InputError("No series could be fitted, so there are no spectra.")
        first = next(iter(self.values()))
        grid = even_grid(first.fs) if freq is None else freq
        spectra = []
        for result in self.values():
            check_same_rate([first, result])
            spectra.append(result.spectrum(grid, estimator, prob).assign(converged=result.converged))
        return stacked(spectra, self)


def even_grid(fs: float) -> Array:
    """The midpoints of equal bins from 0 to fs/2."""
    return midpoints(FREQUENCIES) / (2 * np.pi) * fs


def stacked(spectra: list[xr.Dataset], names: Iterable[Any]) -> xr.Dataset:
    """One Dataset, with the names along ``series``."""
    series = pd.Index(list(names), name="series", tupleize_cols=False)
    return xr.concat(spectra, series, combine_attrs="drop_conflicts")


def stacked_at_any_rates(spectra: dict[Any, xr.Dataset]) -> xr.Dataset:
    """Spectra, each on its own `even_grid`, in one Dataset.

    It lies on (series, freq) if they share a sampling rate. Otherwise it lies on (series, bin), with each
    series' own ``freq`` and ``frequency_unit`` as coordinates.
    """
    tables = list(spectra.values())
    grid = tables[0]["freq"]
    units = [table.attrs["frequency_unit"] for table in tables]
    if len(set(units)) == 1 and all(np.allclose(table["freq"], grid, atol=0) for table in tables):
        return stacked([table.assign_coords(freq=grid) for table in tables], spectra)
    by_bin = stacked([table.drop_vars("freq").rename_dims(freq="bin") for table in tables], spectra)
    frequencies = np.stack([table["freq"].to_numpy() for table in tables])
    return by_bin.assign_coords(freq=(("series", "bin"), frequencies), frequency_unit=("series", units))
