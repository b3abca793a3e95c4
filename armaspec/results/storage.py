"""Saved fits: the tree of draws as one netCDF file, which is refused if it comes back changed."""

import hashlib
import io
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.errors import InputError
from armaspec.files import replacing
from armaspec.results.heaps import check_heaps
from armaspec.results.migration import from_version_1
from armaspec.results.posterior import Posterior
from armaspec.results.tree import FORMAT_VERSION, time_coordinate
from armaspec.series import TimeAxis

DIGESTS = "digests"
DIGESTED_ATTRIBUTES = ("name", "settings", "time_axis")
TIMED_GROUPS = ("observed_data", "constant_data")
# What h5py, h5netcdf and xarray raise on a file that they cannot parse.
UNREADABLE = (OSError, ValueError, KeyError, RuntimeError, TypeError, AttributeError, IndexError)


def uninterrupted[T](work: Callable[[], T]) -> T:
    """Run ``work`` in a thread, so that Ctrl-C does not land in h5py's finalisers, which swallow it."""
    with ThreadPoolExecutor(max_workers=1) as thread:
        return thread.submit(work).result()


def digests_of(tree: xr.DataTree) -> dict[str, str]:
    """Of each variable and attribute that matters. HDF5's own checksum passes a chunk that is all zeros."""
    contents = {name: np.array([tree.attrs.get(name)], dtype=object) for name in DIGESTED_ATTRIBUTES}
    for group, node in tree.children.items():
        # The times are rebuilt from ``time_axis``.
        variables = node.to_dataset().drop_vars("time", errors="ignore").variables
        contents |= {f"{group}/{name}": variable.values for name, variable in variables.items()}
    digests = {}
    for name, values in contents.items():
        if values.dtype.kind in "fiub":
            content = np.ascontiguousarray(values, "<f8").data
        else:
            content = memoryview(json.dumps(values.astype(str).tolist()).encode())
        digests[name] = hashlib.sha256(content).hexdigest()[:16]
    return digests


def with_times(tree: xr.DataTree, times: pd.Index) -> xr.DataTree:
    """A shallow copy whose data are on these times."""
    tree = tree.copy()
    for group in TIMED_GROUPS:
        if group in tree.children:
            tree[group] = tree[group].to_dataset().assign_coords(time=times)
    return tree


def for_any_reader(tree: xr.DataTree) -> xr.DataTree:
    """A shallow copy. Dates become text if they are beyond 1678 to 2262, which xarray decodes by default."""
    times = tree["observed_data"].to_dataset().indexes["time"]
    if isinstance(times, pd.DatetimeIndex) and (times[0] < pd.Timestamp.min or times[-1] > pd.Timestamp.max):
        text = np.datetime_as_string(times.to_numpy(), unit="auto")
        return with_times(tree, pd.Index(text, dtype=object, name="time"))
    return tree.copy()


def as_netcdf(tree: xr.DataTree) -> bytes:
    """With checksums. ``to_netcdf`` writes the same, but first imports all of Dask to choose a lock."""
    import h5netcdf

    content = io.BytesIO()
    with h5netcdf.File(content, "w", decode_vlen_strings=True) as root:
        for node in tree.subtree:
            checksums = {
                name: {"fletcher32": True}
                for name, variable in node.data_vars.items()
                if variable.dtype.kind in "fiub" and variable.ndim and variable.size
            }
            store = xr.backends.H5NetCDFStore(root if node.is_root else root.create_group(node.path))
            node.to_dataset(inherit=False).dump_to_store(store, encoding=checksums)
    return content.getvalue()


def to_bytes(tree: xr.DataTree) -> bytes:
    """The content of a saved fit."""
    stored = for_any_reader(tree)
    stored.attrs = tree.attrs | {DIGESTS: json.dumps(digests_of(tree))}
    return uninterrupted(lambda: as_netcdf(stored))


def write_tree(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    """Write one file, whole or not at all. It is made in memory, since HDF5 crashes on a full disk."""
    with replacing(path) as scratch:
        scratch.write_bytes(to_bytes(tree))


def read_format(file: Path) -> int | None:
    """The format version, or None for another netCDF file. h5netcdf is noisy if the root is unreadable."""
    import h5py

    with h5py.File(file) as stored:
        found = dict(stored.attrs).get("armaspec_format")
    return None if found is None else np.asarray(found).item()


def read_file(file: Path) -> xr.DataTree:
    """Read a fit whole and close the file, so that it can be overwritten. The times are left as stored."""
    with xr.open_datatree(file, engine="h5netcdf", decode_times=False, decode_timedelta=False) as tree:
        return tree.load()


def read_tree(path: str | os.PathLike[str]) -> xr.DataTree:
    """A saved fit of any format so far, in the present one."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        check_heaps(file)
        found = uninterrupted(lambda: read_format(file))
    except UNREADABLE as error:
        raise InputError(f"{path} is truncated, damaged or not a netCDF file: {error}") from error
    if found is None:
        raise InputError(f"{path} is a netCDF file, but not a fit saved by armaspec.")
    if found not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {found}, newer than the {FORMAT_VERSION} that this armaspec reads. "
            "Upgrade it."
        )
    try:
        tree = uninterrupted(lambda: read_file(file))
        check_digests(tree)
        tree = with_times(tree, time_coordinate(TimeAxis.from_json(tree.attrs["time_axis"])))
        if found == 1:
            tree = from_version_1(tree)
        check_whole(Posterior(tree))
    except KeyError as error:
        raise InputError(f"{path} is a damaged fit: it lacks a part ({error}).") from error
    except UNREADABLE as error:
        raise InputError(f"{path} is a damaged fit: {str(error).rstrip('.')}.") from error
    return tree


def check_digests(tree: xr.DataTree) -> None:
    """Take the digests out of the attributes, and compare. Format 1 and ``idata.to_netcdf`` write none."""
    recorded = json.loads(tree.attrs.pop(DIGESTS, "{}"))
    actual = digests_of(tree)
    for name, digest in recorded.items():
        if actual[name] != digest:
            raise ValueError(f"{name} has changed since it was saved")


def check_whole(posterior: Posterior) -> None:
    """Raise ValueError unless every draw is a whole, valid model."""
    if posterior.beta.shape[1] != len(posterior.regressor_names):
        raise ValueError("some draws of its mean are missing")
    if not np.all(posterior.sigma > 0):
        raise ValueError("some draws of sigma are blank")
    if sum(len(part.members) for part in posterior.parts) != len(posterior):
        raise ValueError("some draws belong to no model")
    for part in posterior.parts:
        if part.pacf.shape[1] != part.specification.size or not np.all(np.abs(part.pacf) <= 1):
            raise ValueError("some draws of its coefficients are missing")
