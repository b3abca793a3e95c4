"""Writing files without ever leaving half of one."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from armaspec.errors import InputError

SCRATCH_NAME = re.compile(r"\.[0-9a-f]{32}\.part")
FORMULA_STARTS = tuple("=+-@\t\r")


def scratch_in(folder: Path) -> Path:
    """A new path for unfinished work, which `clear_scratch` recognises."""
    return folder / f".{uuid.uuid4().hex}.part"


def clear_scratch(folder: Path) -> None:
    """Remove the unfinished files and folders that a killed run left here."""
    for path in folder.glob(".*.part"):
        if SCRATCH_NAME.fullmatch(path.name):
            # A folder of finished results may be read-only, and still serve.
            with suppress(OSError):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal into an `InputError` that names the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside ``path``, which takes its place if the block succeeds."""
    target = Path(path).expanduser().resolve()
    scratch = scratch_in(target.parent)
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def as_text(cell: Any) -> Any:
    """A spreadsheet reads a leading apostrophe as "text, not a formula"."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the table with its index, keeping every label and string as text."""
    table = table.reset_index().rename(columns=as_text)
    for name in table.select_dtypes(exclude=["number", "datetime"]):
        table[name] = table[name].map(as_text)
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False)
