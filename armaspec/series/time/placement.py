"""Sort an index and place its rows on a regular grid."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.limits import ALWAYS_ALLOWED_POINTS, MAX_POINTS_PER_ROW, check_length
from armaspec.series.time.dategrids import Found, date_grid, duration_grid, even_grid
from armaspec.series.time.grids import Decimals, Grid, Integers, Periods
from armaspec.series.time.spacing import OffGrid, exact_spacing, is_even, rounded_spacing

# Says where the row at a position is, in the user's terms: "row 3", "line 7".
RowNamer = Callable[[int], str]
# The median of so many steps is the opening step, even where one or two of them are gaps.
OPENING_STEPS = 5
# Months of 28 and of 31 days are the same step.
STEP_TOLERANCE = 0.12


def row_number(position: int) -> str:
    """The `RowNamer` for data that did not come from a file."""
    return f"row {position + 1}"


@dataclass(frozen=True)
class Placement:
    """Row i belongs at `positions[i]` of the grid's first `length` points; None means at i."""

    grid: Grid
    length: int
    positions: np.ndarray | None = None

    def spread(self, rows: np.ndarray) -> np.ndarray:
        """The rows in time order, NaN at skipped times. Returns `rows` itself where nothing moves."""
        if self.positions is None:
            return rows
        full = np.full((self.length, *rows.shape[1:]), np.nan)
        full[self.positions] = rows
        return full


def by_position(length: int) -> Placement:
    """Rows that are evenly spaced as they stand."""
    return Placement(Integers(0, 1, as_range=True), length)


def show_time(time: object) -> str:
    """A time as messages print it: a date without its midnight."""
    return str(time).removesuffix(" 00:00:00")


def place(index: pd.Index, where: RowNamer = row_number) -> Placement:
    """Place a non-empty index of dates, periods, durations or numbers."""
    if (grid := _even_grid(index)) is not None:
        return Placement(grid, len(index))
    absent = ~np.isfinite(index) if index.dtype.kind == "f" else index.isna()
    if absent.any():
        raise InputError(f"There is no time in {where(int(np.argmax(absent)))}. Fill it in or drop the row.")
    order = None if index.is_monotonic_increasing else index.argsort(kind="stable")
    ordered = index if order is None else index[order]
    _refuse_repeats(ordered, order, where)

    def describe(rank: int) -> str:
        return f"{show_time(ordered[rank])} ({where(rank if order is None else int(order[rank]))})"

    try:
        grid, positions = _find_grid(ordered)
    except OffGrid as stray:
        raise InputError(
            f"The times are irregular: {_change_of_step(ordered, stray.position, describe)}. Take a regular "
            "part or resample the series; to treat the rows as evenly spaced, pass the bare values (for a "
            'file, --time none or time="none").'
        ) from None
    length = len(index) if positions is None else int(positions[-1]) + 1
    if positions is not None and length > max(MAX_POINTS_PER_ROW * len(index), ALWAYS_ALLOWED_POINTS):
        rank = int(np.argmax(np.diff(positions))) + 1
        raise InputError(
            f"The times are too sparse: {len(index):,} rows would make a grid of {length:,} points. "
            f"The longest gap is between {describe(rank - 1)} and {describe(rank)}."
        )
    check_length(length, "With its gaps the series")
    if order is None:
        return Placement(grid, length, None if length == len(index) else positions)
    unsorted = np.empty(len(index), np.int64)
    unsorted[order] = np.arange(length) if positions is None else positions
    return Placement(grid, length, unsorted)


def filled_share(times: pd.Index) -> float:
    """The share of their regular grid that the distinct times fill, and 0 if they have none."""
    distinct = times.dropna().unique()
    try:
        return len(distinct) / place(distinct).length if len(distinct) else 0.0
    except InputError:
        return 0.0


def _change_of_step(times: pd.Index, stray: int, describe: RowNamer) -> str:
    """Say where sorted times leave their opening step. `stray` is off the grid of the commonest step."""
    jumps = np.diff(times.asi8 if hasattr(times, "asi8") else times.to_numpy()).astype(float)
    opening = np.quantile(jumps[:OPENING_STEPS], 0.5, method="lower")
    changed = np.abs(jumps - opening) > STEP_TOLERANCE * opening
    # One longer jump is a gap, and three in a row are a new step.
    suspects = np.flatnonzero(changed[:-2] & changed[1:-1] & changed[2:])[:1].tolist()
    if not np.isclose(jumps[max(stray - 1, 0)], opening, atol=0):
        suspects.append(max(stray - 1, 0))
    last_regular = min(suspects, default=int(np.argmax(changed)))
    change = f"{describe(last_regular + 1)} changes the step"
    if last_regular > 1:
        return f"{change}, which is regular from {describe(0)} to {describe(last_regular)}"
    edges = np.flatnonzero(np.concatenate([[True], changed, [True]]))
    longest = int(np.argmax(np.diff(edges)))
    first, last = edges[longest], edges[longest + 1] - 1
    if last - first < 2:
        return f"{change}, and no stretch of them is regular"
    return f"{change}, which is regular from {describe(first)} to {describe(last)}"


def _even_grid(index: pd.Index) -> Grid | None:
    if isinstance(index, pd.RangeIndex):
        return Integers(index.start, index.step, as_range=True) if index.step > 0 else None
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return even_grid(index)
    if index.dtype == np.int64 and len(index) > 1 and is_even(index.to_numpy()):
        return Integers(int(index[0]), int(index[1] - index[0]), as_range=False)
    return None


def _refuse_repeats(ordered: pd.Index, order: np.ndarray | None, where: RowNamer) -> None:
    times = ordered.asi8 if hasattr(ordered, "asi8") else ordered.to_numpy()
    repeats = np.flatnonzero(times[1:] == times[:-1])
    if repeats.size:
        rows = np.arange(len(ordered)) if order is None else order
        rank = repeats[np.argmin(rows[repeats + 1])]
        raise InputError(
            f"Duplicate time: {show_time(ordered[rank])} is in {where(int(rows[rank + 1]))} and already in "
            f"{where(int(rows[rank]))}. Keep one value for each time. If a table stacks several series, name "
            "the column that tells them apart with --by (by=), or with --segments (segments=) if they are "
            "samples of one process. If other columns complete the time, name them all, as in "
            "--time 1,2,3; if clocks were set back, add the time zone; "
            'to take the rows as evenly spaced, pass --time none (time="none").'
        )


def _find_grid(index: pd.Index) -> Found:
    if isinstance(index, pd.DatetimeIndex):
        return date_grid(index)
    if isinstance(index, pd.TimedeltaIndex):
        return duration_grid(index)
    if isinstance(index, pd.PeriodIndex):
        step, positions = exact_spacing(index.asi8)
        if index.freqstr == "D" and step == 1 and positions is not None:
            grid, positions = date_grid(index.to_timestamp())
            if grid.rate().unit == "business day":  # type: ignore[union-attr]
                return grid, positions  # pandas has no business-day periods any more
        return Periods(int(index.asi8[0]), int(step), index.freqstr), positions
    return _number_grid(index.to_numpy(), isinstance(index, pd.RangeIndex))


def _number_grid(times: np.ndarray, as_range: bool) -> Found:
    if times.dtype.kind != "f":
        step, positions = exact_spacing(times.astype(np.int64, copy=False))
        return Integers(int(times[0]), int(step), as_range), positions
    if all((part == np.rint(part)).all() for part in (times[:3], times)) and abs(times).max() < 2**53:
        step, positions = exact_spacing(times.astype(np.int64))
    else:
        step, positions = rounded_spacing(times)
    per_unit = float(round(1 / step)) if abs(1 / step - round(1 / step)) < 1e-12 / step else 1 / step
    # A rounded first time, such as 1950.08, stands for the whole or half step that the others scatter around.
    head = times[:1000].astype(float) * per_unit
    origins = head - (np.arange(len(head)) if positions is None else positions[:1000])
    nearest = round(2 * float(origins.mean())) / 2
    margin = np.ptp(origins) / 2 + 4 * np.spacing(abs(head).max())
    return Decimals(
        nearest if abs(origins.mean() - nearest) <= margin else float(origins[0]), per_unit
    ), positions
