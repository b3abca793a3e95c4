"""Gross outliers and jumps, from the marks that they leave in the innovations.

A wrong value adds a copy of the whitening filter to the innovations, and a jump adds its running sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri, stdtrit

from armaspec.types import Array

# In robust standard deviations. Normal innovations pass this twice in a billion.
GROSS = 6.0
# In a short series the robust scale is itself uncertain. This share of clean ones may show an outlier.
ALARM = 0.001
# The scale is as good as a standard deviation from this share of the points.
SCALE_EFFICIENCY = 0.5
# The quantiles of the absolute innovations that give their scale, and the weight of their tail.
MIDDLE_LEVEL = 0.5
SCALE_LEVEL = 0.8
TAIL_LEVEL = 0.85
# Enough for those quantiles to 1%.
MAX_SAMPLE = 20_000
# The longest run of wrong values that is found at once.
MAX_RUN = 12
# A huge outlier spoils the fitted mean, and so the innovations elsewhere, by up to this share of its size.
SPILL = 0.03
# A value beside this many that are mostly large belongs to a burst, and is no outlier.
NEIGHBOURS = 25
# The median of so few neighbours is this far above the truth about once in 50 times.
NEIGHBOUR_NOISE = 1.5


class Jump(NamedTuple):
    """From ``position`` on the series is higher by ``size``, in the units of the innovations."""

    position: int
    size: float


class Shocks(NamedTuple):
    """Outliers with their sizes, the largest first, and jumps.

    ``cleaned`` are the innovations without their marks. If the search was cut short, the gross ones that it
    did not reach are 0 there, and ``unseen_squares`` is their sum of squares.
    """

    positions: Array
    sizes: Array
    jumps: list[Jump]
    cleaned: Array
    unseen_squares: float = 0.0


class Yardstick(NamedTuple):
    """The robust centre and scale of the innovations, and how many scales from it a value is gross."""

    centre: float
    scale: float
    gross: float


def yardstick_for(errors: Array) -> Yardstick | None:
    """Where the tails are heavy throughout, a gross value must lie beyond what they would give."""
    count = len(errors)
    sample = (
        errors if count <= MAX_SAMPLE else errors[np.random.default_rng(0).integers(count, size=MAX_SAMPLE)]
    )
    centre = float(np.median(sample))
    levels = np.array([MIDDLE_LEVEL, SCALE_LEVEL, TAIL_LEVEL])
    middle, scale, tail = np.quantile(np.abs(sample - centre), levels) / ndtri((1 + levels) / 2)
    if not middle > 0:
        return None
    # The growth of the quantiles beyond the normal law's, less its standard error, continued as a power.
    excess = max(0, np.log(tail / middle) - 1 / np.sqrt(len(sample)))
    power = excess / np.log((1 - MIDDLE_LEVEL) / (1 - TAIL_LEVEL))
    gross = max(GROSS, -stdtrit(SCALE_EFFICIENCY * count, ALARM / count / 2))
    return Yardstick(centre, float(scale), float(gross * ((1 - TAIL_LEVEL) * count) ** min(power, 1)))


class Event(NamedTuple):
    """An explanation of some innovations: wrong values or a jump, and the sum of squares that it removes."""

    columns: Array
    sizes: Array
    mark: Array
    gain: float
    is_jump: bool


def without_bystanders(gram: Array, scores: Array, columns: Array, cost: float) -> tuple[Array, Array]:
    """A run may span good values between two wrong ones. Returns the rest, and their least-squares sizes."""
    while True:
        inverse = np.linalg.inv(gram[np.ix_(columns, columns)])
        sizes = inverse @ scores[columns]
        losses = sizes**2 / np.diag(inverse)
        if len(columns) <= 1 or losses.min() >= cost:
            return columns, sizes
        columns = np.delete(columns, losses.argmin())


def best_event(errors: Array, marks: Array, steps: Array, cost: float) -> Event:
    """The run of rows of ``marks``, or the one row of ``steps``, that gains most at this cost a row."""
    scores = marks @ errors
    gram = marks @ marks.T
    # A row at a gap is empty.
    gram += np.diag(1e-9 * np.diag(gram) + 1e-300)
    runs = sliding_window_view(np.arange(len(marks)), MAX_RUN)
    roots = np.linalg.cholesky(gram[runs[:, :, None], runs[:, None, :]])
    gains = np.cumsum(np.linalg.solve(roots, scores[runs, None])[..., 0] ** 2, axis=1)
    cost = max(cost, SPILL**2 * gains.max())
    worth = gains - cost * np.arange(1, MAX_RUN + 1)
    first, last = np.unravel_index(np.argmax(worth), worth.shape)

    norms = np.maximum(np.vecdot(steps, steps), 1e-300)
    heights = steps @ errors / norms
    at = int(np.argmax(heights**2 * norms))
    jump_gain = float(heights[at] ** 2 * norms[at])
    # At the last point the two are the same, and an outlier is the likelier.
    if jump_gain > worth[first, last] + 1.1 * cost:
        return Event(np.array([at]), heights[[at]], heights[at] * steps[at], jump_gain, is_jump=True)
    columns = runs[first, : last + 1]
    columns, sizes = without_bystanders(gram, scores, columns[marks[columns].any(axis=1)], cost)
    return Event(columns, sizes, sizes @ marks[columns], float(sizes @ scores[columns]), is_jump=False)


def shifted_copies(weights: Array, count: int, length: int) -> Array:
    """Of shape (count, length): row k holds the weights from column k on."""
    padded = np.r_[np.zeros(count - 1), weights, np.zeros(length)]
    return sliding_window_view(padded, length)[:count][::-1]


def find_shocks(errors: Array, seen: Array, segments: list[slice], weights: Array, limit: int) -> Shocks:
    """Explain the largest innovations one after another, at most ``limit`` of them.

    Parameters
    ----------
    errors, seen
        The innovations with NaN where there is none, and whether the series is observed, at each time.
    weights
        Of the whitening filter, with any differences.
    """
    is_known = ~np.isnan(errors)
    stick = yardstick_for(errors[is_known])
    nothing = Shocks(np.zeros(0, int), np.zeros(0), [], errors)
    if stick is None:
        return nothing
    left = (errors - stick.centre) / stick.scale
    left[~is_known] = 0
    suspects = np.flatnonzero(np.abs(left) > stick.gross)
    if not len(suspects):
        return nothing

    # A seasonal filter repeats an outlier a season later, so the largest mark may be far from its cause.
    lag_of_largest = int(np.argmax(np.abs(weights)))
    before = MAX_RUN + lag_of_largest
    rows = before + 2 * MAX_RUN
    length = rows + len(weights)
    all_marks = shifted_copies(weights, rows, length)
    all_steps = np.cumsum(all_marks, axis=1)
    starts = np.array([segment.start for segment in segments])
    original = left.copy()
    wrong: dict[int, float] = {}
    jumps = []
    least_gain = stick.gross**2
    for _ in range(limit):
        suspects = suspects[left[suspects] ** 2 > least_gain]
        if not len(suspects):
            break
        at = int(suspects[np.argmax(np.abs(left[suspects]))])
        segment = segments[np.searchsorted(starts, at, "right") - 1]
        times = np.arange(at - before, at - before + length)
        inside = (segment.start <= times) & (times < segment.stop)
        clipped = np.clip(times, segment.start, segment.stop - 1)
        usable = (inside & seen[clipped])[:rows, None] & (inside & is_known[clipped])
        event = best_event(left[clipped] * inside, all_marks * usable, all_steps * usable, stick.gross**2 / 2)

        after = (original[clipped] - event.mark)[inside & is_known[clipped] & (times >= at)][:NEIGHBOURS]
        sides = (original[max(segment.start, at - NEIGHBOURS) : at], after)
        medians = [np.median(np.abs(side)) for side in sides if len(side) > NEIGHBOURS // 2]
        local_scale = max(medians, default=0) / ndtri(0.75) / NEIGHBOUR_NOISE
        if event.gain < max(least_gain, (stick.gross * local_scale) ** 2):
            suspects = suspects[np.abs(suspects - at) > (NEIGHBOURS if local_scale > 1 else 0)]
            continue
        left[times[inside]] -= event.mark[inside]
        least_gain = max(least_gain, SPILL**2 * event.gain)
        for position, size in zip(times[event.columns].tolist(), event.sizes * stick.scale, strict=True):
            if event.is_jump:
                jumps.append(Jump(position, float(size)))
            else:
                wrong[position] = wrong.get(position, 0.0) + float(size)
    positions = sorted(wrong, key=lambda position: -abs(wrong[position]))
    sizes = np.array([wrong[position] for position in positions])
    unexplained = suspects[left[suspects] ** 2 > least_gain]
    unseen_squares = float(np.sum((left[unexplained] * stick.scale) ** 2))
    left[unexplained] = 0
    cleaned = np.where(is_known, left * stick.scale, np.nan)
    return Shocks(np.array(positions, int), sizes, jumps, cleaned, unseen_squares)
