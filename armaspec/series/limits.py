"""The sizes armaspec accepts. Each is checked before the memory for it is taken."""

from armaspec.errors import InputError

MAX_POINTS = 50_000_000
MAX_REGRESSORS = 100
MAX_FILE_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
# A grid far longer than the rows that fill it comes from a mistyped time, not from gaps.
MAX_POINTS_PER_ROW = 20
ALWAYS_ALLOWED_POINTS = 200


def check_length(points: int, what: str = "The series") -> None:
    if points > MAX_POINTS:
        raise InputError(
            f"{what} has {points:,} points; the limit is {MAX_POINTS:,}. Take a part of it, or downsample it."
        )


def check_regressor_count(count: int) -> None:
    if count > MAX_REGRESSORS:
        raise InputError(f"exog has {count:,} columns; the limit is {MAX_REGRESSORS}.")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The file holds more than the limit of {MAX_FILE_BYTES / 1e9:g} GB. "
            "Save only the columns you need."
        )


def check_cell_count(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"The table has {cells:,} cells; the limit is {MAX_CELLS:,}.")
