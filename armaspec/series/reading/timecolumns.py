"""Decide which columns of a table give the time."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.series.reading.cells import kind_of, without_missing
from armaspec.series.reading.table import Table, listing, loose
from armaspec.series.time.dates import is_clock
from armaspec.series.time.spellings import month_number

OPTION = "--time (time=)"
PARTS = {
    "year": "year yr yyyy jahr année annee año ano anno jaar",
    "quarter": "quarter qtr q quartal trimestre",
    "month": "month mon mo mm monat mois mes mese maand",
    "day": "day dy dd tag jour día dia giorno dag",
    "hour": "hour hr hh stunde heure",
    "minute": "minute min",
}
_PART_NAMED = {name: part for part, names in PARTS.items() for name in names.split()}
TIME_NAME = re.compile(
    r"(decimal |unix |epoch |elapsed )?(time|date|date ?time|time ?stamp"
    r"|year|month|quarter|week|day|datum|zeit|jahr|fecha|epoch|seconds)"
    r"( ?[(\[].*[)\]]| (s|sec|ms|min|h|utc))?"
)
_COUNTER_NAME = re.compile(r"column 1|unnamed: 0|index|id|no\.?|nr\.?|n|#|t|row|rownames|obs|sample|period")


def time_columns(table: Table, time: str | int | Sequence[str] | None, taken: Collection[int]) -> list[int]:
    """The columns that give the time: none, one, or parts such as year and month."""
    if time is not None:
        if isinstance(time, str) and time not in table.names:
            if time.casefold() == "none":
                return []
            time = time.split(",")
        return [table.find(name, OPTION) for name in ([time] if isinstance(time, str | int) else time)]
    free = [number for number in range(len(table.names)) if number not in taken]
    if len(table.names) == 1 or not free:
        return []
    return _dated(table, free) or _in_parts(table, free) or _numbered(table, free, stacked=bool(taken))


def is_bookkeeping(table: Table, number: int) -> bool:
    """Whether a column only restates the time or counts the rows."""
    name = loose(table.names[number])
    if TIME_NAME.fullmatch(name):
        return True
    return bool(_COUNTER_NAME.fullmatch(name)) and _is_evenly_spaced(table, number, stacked=False)


def first_cell(table: Table, number: int) -> str:
    cells = table.columns[number].iloc[:200].astype("str").dropna()
    return next((cell for cell in cells if kind_of(cell) != "missing"), "")


def _dated(table: Table, free: list[int]) -> list[int]:
    times = [number for number in free if table.kinds[number] == "time"]
    clocks = [number for number in times if is_clock(first_cell(table, number))]
    dates = [number for number in times if number not in clocks]
    if len(dates) > 1:
        dates = [number for number in dates if table.columns[number].nunique() > 1] or dates[:1]
    if len(dates) > 1:
        named = [number for number in dates if TIME_NAME.fullmatch(loose(table.names[number]))]
        if len(named) != 1:
            names = listing([table.names[number] for number in dates])
            raise InputError(f"Several columns could be the time: {names}. Choose one with {OPTION}.")
        dates = named
    if not dates:
        packed = [n for n in free if clocks and re.fullmatch(r"\d{8}", first_cell(table, n))]
        return (packed[:1] or _in_parts(table, free) if clocks else []) + clocks[:1]
    hours = [number for number in free if part_named(table, number) == "hour"]
    return (
        dates + (clocks or hours)[:1]
        if (clocks or hours) and not table.columns[dates[0]].is_unique
        else dates
    )


def part_named(table: Table, number: int) -> str | None:
    return _PART_NAMED.get(loose(table.names[number]))


def _in_parts(table: Table, free: list[int]) -> list[int]:
    named = {part_named(table, number): number for number in reversed(free)}
    if "year" in named and ("month" in named or "quarter" in named):
        chain = ["year", "month", "day", "hour", "minute"] if "month" in named else ["year", "quarter"]
        count = next((rank for rank, part in enumerate(chain) if part not in named), len(chain))
        return [named[part] for part in chain[:count]]
    if len(table.names) < 3 or len(free) < 2:
        return []
    # Without telling names: years that repeat, beside months or quarters that cycle.
    for year, within in (free[:2], free[1::-1]):
        if loose(table.names[within]) in ("week", "day"):
            continue
        years = table.columns[year].iloc[:200].astype("str").str.strip()
        if (
            years.str.fullmatch(r"((1[5-9]|2[01])\d\d(\.0)?)?").all()
            and years[years != ""].duplicated().any()
        ):
            cycle = part_numbers(table, within, strict=False)
            cycle = cycle[~np.isnan(cycle)]
            if len(set(cycle)) > 2 and np.isin(cycle, range(1, 13)).all():
                daily = len(free) > 3 and np.mean(np.diff(cycle) == 0) > 0.8
                return [year, within, free[2]] if daily else [year, within]
    return []


def _numbered(table: Table, free: list[int], stacked: bool) -> list[int]:
    named = [n for n in free if TIME_NAME.fullmatch(loose(table.names[n])) or part_named(table, n) == "year"]
    numeric = [number for number in free if table.kinds[number] == "number"]
    if not named and table.kinds[free[0]] == "text" and _mentions_years(table.columns[free[0]]):
        return free[:1]  # dates in an unknown spelling: better refused than ignored
    if len(numeric) == 1 and not stacked and "missing" not in table.kinds:
        # The only numbers are the series, and a time column beside them has to be readable.
        return [number for number in named if number != numeric[0]][:1]
    if named and (len(numeric) > 1 or stacked or named[0] == free[0]):
        distinct = [table.columns[number].nunique() for number in named]
        return [named[int(np.argmax(distinct))]]
    counters = [number for number in numeric[1:] if _COUNTER_NAME.fullmatch(loose(table.names[number]))]
    for number in numeric[:1] + counters:
        if _is_evenly_spaced(table, number, stacked and number == numeric[0]):
            return [number]
    return []


def _mentions_years(cells: pd.Series) -> bool:
    return bool(cells.iloc[:50].str.contains(r"\b(?:1[5-9]|20)\d\d\b").mean() > 0.8)


def _is_evenly_spaced(table: Table, number: int, stacked: bool) -> bool:
    """Whether most steps are alike. Stacked series repeat one run of times."""
    try:
        values = table.numbers(number)
    except InputError:
        return False
    steps = np.diff(values[np.isfinite(values)][:5000])
    if not len(steps):
        return False
    if stacked and (steps >= 0).all() and steps.any():
        steps = steps[steps > 0]
    usual = np.quantile(steps, 0.5, method="lower")
    alike = np.mean(np.abs(steps - usual) <= 0.35 * abs(usual))
    one_way = np.mean(steps * np.sign(usual) > 0)
    return bool(usual != 0 and alike >= 0.6 and one_way >= (0.6 if stacked else 0.9))


def part_numbers(table: Table, number: int, strict: bool = True) -> np.ndarray:
    """Whole numbers from cells such as "3", "Mar", "M03" or "Q1"."""
    codes, spellings = pd.factorize(without_missing(table.columns[number].astype("str")))
    matches = [re.fullmatch(r"(?i)(?:qtr|[qm])? ?(\d+)(?:[.,]0*)?", text) for text in spellings]
    values = [
        int(m[1]) if m else month_number(text) or -1 for m, text in zip(matches, spellings, strict=True)
    ]
    parts = np.array([*values, np.nan], dtype=float)[codes]
    if strict and (parts < 0).any():
        row = int(np.argmax(parts < 0))
        raise InputError(f"Cannot read {spellings[codes[row]]!r} in {table.where(row)} as part of a date.")
    return parts
