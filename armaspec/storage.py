"""Saved fits: the tree of `models.tree` as one netCDF file."""

import os
import tempfile
from pathlib import Path

import xarray as xr

from armaspec.diagnostics.posterior import Posterior
from armaspec.errors import InputError
from armaspec.files import replacing
from armaspec.models.tree import FORMAT_VERSION


def write_tree(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    with replacing(path) as scratch:
        tree.to_netcdf(scratch, engine="h5netcdf")


def to_bytes(tree: xr.DataTree) -> bytes:
    """By way of a file: on a Dask worker, xarray cannot lock a target in memory."""
    with tempfile.TemporaryDirectory() as folder:
        write_tree(tree, file := Path(folder) / "fit.nc")
        return file.read_bytes()


def read_tree(path: str | os.PathLike[str]) -> xr.DataTree:
    """Read it whole and close the file, so that the file can be overwritten."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with xr.open_datatree(file, engine="h5netcdf", phony_dims="access", decode_timedelta=True) as tree:
            found = tree.attrs.get("armaspec_format")
            if found == FORMAT_VERSION:
                tree.load()
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} is truncated, damaged or not a netCDF file: {error}") from error
    if found is None:
        raise InputError(f"{path} is a netCDF file, but not a fit saved by armaspec.")
    if found != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found}, newer than the {FORMAT_VERSION} that this armaspec reads. "
            "Upgrade it."
        )
    try:
        posterior = Posterior(tree)
        whole = posterior.pacf.shape[1] == posterior.ar.shape[1] + posterior.ma.shape[1]
        whole &= posterior.beta.shape[1] == len(posterior.structure.names(posterior.observations.exog_names))
        whole &= posterior.draw_orders.shape == (len(posterior.sigma), 2)
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is a damaged fit: it lacks {error}.") from error
    if not whole:
        raise InputError(f"{path} is a damaged fit: some of its draws are missing.")
    return tree
