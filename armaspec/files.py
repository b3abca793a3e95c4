"""Writing files without ever leaving half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from armaspec.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside ``path``, which takes its place if the block succeeds."""
    target = Path(path).expanduser().resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def as_text(cell: Any) -> Any:
    """A spreadsheet reads a leading apostrophe as "text, not a formula"."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the table with its index, keeping every label and string as text."""
    table = table.reset_index().rename(columns=as_text)
    for name in table.select_dtypes(exclude=["number", "datetime"]):
        table[name] = table[name].map(as_text)
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False)
