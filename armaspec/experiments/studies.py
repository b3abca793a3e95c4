"""What the studies of convergence rates share: seeded batches, fitted slopes and log-log panels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from armaspec.errors import InputError
from armaspec.presentation.style import COLOURS, DATA_GREY
from armaspec.process import Process
from armaspec.tasks import Runner
from armaspec.types import Array
from armaspec.validation import as_vector, whole

MARKERS = "osD^v"
# A value within this many standard errors of zero has no logarithm worth fitting.
MIN_ERRORS_FROM_ZERO = 3


def sample_sizes(n: ArrayLike, minimum: int) -> list[int]:
    """One or several, checked."""
    sizes = as_vector(n, "n")
    if len(sizes) == 0 or np.any(sizes < minimum) or np.any(sizes % 1):
        raise InputError(f"n must hold whole numbers of at least {minimum}, not {sizes.tolist()}.")
    return [int(size) for size in sizes]


def checked_process(process: Process) -> Process:
    """The process, if it is one."""
    if not isinstance(process, Process):
        raise InputError(f"process must be an armaspec.Process, not {process!r}.")
    return process


def process_label(process: Process) -> str:
    """Its coefficients, as tables and figures show them."""
    parts = {"ar": process.ar, "ma": process.ma}
    return ", ".join(f"{name} = {values.tolist()}" for name, values in parts.items() if len(values))


def replicated(
    function: Callable[..., Array],
    arguments: tuple[Any, ...],
    sizes: Sequence[int],
    replications: int,
    seed: int,
    runner: Runner | None,
    *,
    batch: int,
) -> Array:
    """``function(*arguments, n, seeds)``, which returns one row for each seed, on axes (n, replication).

    A replication's seed depends on neither the batch nor the total, so a longer study extends a shorter one.
    """
    replications = whole(replications, "replications", 2)
    seed = whole(seed, "seed", 0)
    starts = range(0, replications, batch)
    tasks = [
        (*arguments, n, [(seed, n, index) for index in range(start, min(start + batch, replications))])
        for n in sizes
        for start in starts
    ]
    rows = np.concatenate((runner or Runner()).map(function, tasks, function.__name__.replace("_", " ")))
    return rows.reshape(len(sizes), replications, *rows.shape[1:])


def standard_error(values: Array, axis: int = 0) -> Array:
    """Of the mean along this axis."""
    return values.std(axis=axis, ddof=1) / np.sqrt(values.shape[axis])


def mean_and_error(rows: Array) -> tuple[Array, Array]:
    """For each n, the mean of what was `replicated`, and its standard error."""
    return rows.mean(axis=1), standard_error(rows, axis=1)


def stacked(tables: dict[str, pd.DataFrame], column: str) -> pd.DataFrame:
    """One below another, with their keys in a first ``column``."""
    return pd.concat(tables, names=[column]).reset_index(column).reset_index(drop=True)


def with_slopes(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Add each group's slope of log |value| against log n, over the larger half of its sizes."""

    def slope(group: pd.DataFrame) -> pd.Series:
        tail = group.sort_values("n").tail(max(2, (len(group) + 1) // 2))
        size = tail["value"].abs().to_numpy()
        log_n = np.log(tail["n"].to_numpy())
        if np.any(size <= MIN_ERRORS_FROM_ZERO * tail["se"].to_numpy()):
            return pd.Series({"slope": np.nan, "slope_se": np.nan})
        weights = (log_n - log_n.mean()) / np.sum((log_n - log_n.mean()) ** 2)
        return pd.Series(
            {"slope": weights @ np.log(size), "slope_se": np.linalg.norm(weights * tail["se"] / size)}
        )

    return table.join(table.groupby(keys)[["n", "value", "se"]].apply(slope), on=keys)


def draw_points(ax: Any, rows: pd.DataFrame, index: int, label: str) -> str:
    """Values against n with two standard errors either side. Returns the colour."""
    style = {"color": COLOURS[index], "marker": MARKERS[index], "markersize": 4, "linestyle": "none"}
    ax.errorbar(rows["n"], rows["value"], 2 * rows["se"], label=label, capsize=2, **style)
    ax.set(xscale="log", xlabel="n")
    sizes = rows["n"].tolist()[:: 1 + len(rows) // 5]
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.set_xticks([], minor=True)
    return COLOURS[index]


def draw_rates(ax: Any, table: pd.DataFrame, key: str) -> None:
    """Each group's size against n, with its prediction or else the stated rate from the first point."""
    for index, (name, rows) in enumerate(table.groupby(key, sort=False)):
        first = rows.iloc[0]
        if np.isnan(first["slope"]):
            ax.plot([], [], " ", color=DATA_GREY, label=f"{name}: no gap")
            continue
        colour = draw_points(
            ax, rows.assign(value=rows["value"].abs()), index, f"{name}: {first['slope']:.2f}"
        )
        anchor = first.get("predicted", 0.0) or first["value"]
        ax.plot(
            rows["n"], abs(anchor) * (rows["n"] / first["n"]) ** first["rate"], color=colour, linewidth=0.8
        )
    ax.set_yscale("log")
    ax.legend(fontsize=7, title="fitted slope", title_fontsize=7, loc="lower left")
