"""Finished results in a folder, each named by a digest of all that decides it."""

import hashlib
import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.files import clear_scratch, replacing
from armaspec.tasks.digest import Digester, Reading, digest
from armaspec.tasks.probes import Order, orders_of
from armaspec.types import Array
from armaspec.version import __version__

# 80 bits leave no chance of a clash, and with the label they keep paths inside Windows' limit.
DIGEST_DIGITS = 20
MAX_LABEL = 40
CHECKSUM_BYTES = hashlib.sha256().digest_size


class Checkpoint(NamedTuple):
    """The file for one task's result, and what the priors in its digest compute."""

    file: Path
    readings: list[Reading]


class Checkpoints:
    """The saved results of one set of tasks. Opening it clears what a killed run left half written.

    Parameters
    ----------
    suffix
        The ending of the files.
    load
        Reads a file, and raises if it is damaged.
    shared, orders
        What decides every result of the set, and the orders at which a prior in it will be used.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        suffix: str,
        load: Callable[[Path], Any],
        shared: Any,
        orders: tuple[Order, ...] = (),
    ) -> None:
        self.folder = Path(folder).expanduser()
        self._suffix = suffix
        self._load = load
        self._digester = Digester()
        self._shared = self._digester([__version__, shared], orders)
        self._shared_readings = self._digester.met
        clear_scratch(self.folder)

    def locate(self, label: Any, inputs: tuple[Any, ...]) -> Checkpoint:
        """Where the result for these inputs belongs. The label makes the file's name readable."""
        key = self._digester([self._shared, inputs], tuple(orders_of(inputs)))
        readable = re.sub(r"[^A-Za-z0-9]+", "_", str(label)).strip("_")[:MAX_LABEL] or "series"
        file = self.folder / f"{readable}-{key[:DIGEST_DIGITS]}{self._suffix}"
        return Checkpoint(file, self._shared_readings + self._digester.met)

    def find(self, file: Path) -> Any:
        """The saved result, or None if it is absent or damaged."""
        try:
            return self._load(file) if file.is_file() else None
        except Exception:  # Damage can make a reader fail in any way.
            return None

    def save(self, file: Path, content: bytes) -> None:
        """Write a result whole or not at all."""
        try:
            write_bytes(file, content)
        except InputError:
            # Another run that opens this folder clears the scratch files, which may include this one's.
            write_bytes(file, content)


def write_bytes(file: Path, content: bytes) -> None:
    with replacing(file) as scratch:
        scratch.write_bytes(content)


# The digests of priors that this process, as a worker, has found to compute what the caller's do.
_confirmed: set[str] = set()


def run_confirmed(function: Callable[..., Any], readings: list[Reading], *arguments: Any) -> Any:
    """Run a task on a worker, unless its result would be saved under the digest of another prior.

    A worker imports a prior's module for itself, and may find another version than the caller has.
    """
    for reading in readings:
        if reading.values not in _confirmed and digest(reading.probed.values()) != reading.values:
            raise InputError(
                "A prior computes other values on a worker than here. If its module was edited, restart "
                "Python and the cluster's workers. If a global of that module was set while running, pass "
                "the value to the function instead, with functools.partial."
            )
        _confirmed.add(reading.values)
    return function(*arguments)


def array_bytes(array: Array) -> bytes:
    """An .npy file and then its checksum, which NumPy passes over."""
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue() + hashlib.sha256(stream.getvalue()).digest()


def load_array(file: Path) -> Array:
    """Read what `array_bytes` gave."""
    content = file.read_bytes()
    if hashlib.sha256(content[:-CHECKSUM_BYTES]).digest() != content[-CHECKSUM_BYTES:]:
        raise InputError(f"{file} is damaged.")
    return np.load(io.BytesIO(content))
