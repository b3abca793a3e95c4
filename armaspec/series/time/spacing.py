"""Find the common step of increasing numbers, some of which may be skipped or rounded."""

import math
from typing import NamedTuple

import numpy as np

CHUNK = 1 << 16
# How widely times may scatter around their grid, in steps, beyond what rounding explains.
JITTER = 0.1
# Fewer times than this fit some rounded grid by chance.
FEWEST_ROUNDED = 8


class OffGrid(Exception):
    """The time at `position` is the first that fits no regular grid."""

    def __init__(self, position: int) -> None:
        self.position = position


class Spacing(NamedTuple):
    step: int | float
    positions: np.ndarray | None  # None: 0, 1, 2, ...


def is_even(times: np.ndarray) -> bool:
    """Whether whole numbers rise by one constant step. Works in chunks, to keep temporaries small."""
    step = times[1] - times[0]
    chunks = (times[first : first + CHUNK + 1] for first in range(0, len(times) - 1, CHUNK))
    return bool(step > 0) and all((chunk[1:] - chunk[:-1] == step).all() for chunk in chunks)


def exact_spacing(times: np.ndarray) -> Spacing:
    """The step of whole numbers: the smallest frequent one, so that a stray row cannot halve it."""
    if len(times) < 2 or is_even(times):
        return Spacing(int(times[1] - times[0]) if len(times) > 1 else 1, None)
    jumps = np.diff(times)
    if jumps.min() <= 0:
        raise OffGrid(int(np.argmax(jumps <= 0)) + 1)
    sizes, counts = np.unique(jumps, return_counts=True)
    step = int(sizes[np.argmax(2 * counts >= counts.max())])
    if (sizes % step).any():
        raise OffGrid(int(np.argmax(jumps % step != 0)) + 1)
    return Spacing(step, (times - times[0]) // step)


def rounded_spacing(times: np.ndarray, quantum: float | None = None) -> Spacing:
    """The step of times that were rounded to `quantum` (None: to their decimals) or jitter slightly."""
    if len(times) < 2:
        return Spacing(1.0, None)
    noise = 4 * float(np.spacing(max(abs(times[0]), abs(times[-1]))))
    count, span = len(times) - 1, float(times[-1]) - float(times[0])
    step, positions = span / count, None
    scatter = _scatter(times, positions, step)
    if scatter > noise:
        positions = _count_steps(times)
        count = int(positions[-1])
        step = span / count
        scatter = _scatter(times, positions, step)
    if scatter <= noise or len(times) < FEWEST_ROUNDED:
        quantum = 0.0
    elif quantum is None:
        quantum = _last_decimal(times)

    def slack(candidate: float) -> float:
        """Rounding explains scatter only where the step is several quanta, and not a whole number of them."""
        rounds = 0 < quantum <= 0.41 * candidate and abs(math.remainder(candidate / quantum, 1)) > 1e-6
        return noise + (quantum if rounds else 0.0)

    # A round rate or step that explains the times as well as the measured one is the true one.
    round_steps = [1 / max(round(1 / step), 1), *(float(f"{step:.{digits}g}") for digits in (1, 2, 3, 4, 9))]
    for candidate in round_steps:
        if _scatter(times, positions, candidate) <= min(JITTER * step, 2 * scatter) + slack(candidate):
            return Spacing(candidate, positions)
    if scatter <= JITTER * step + 1.5 * slack(step):
        return Spacing(step, positions)
    raise OffGrid(_first_stray(times, slack(step)))


def _typical_step(jumps: np.ndarray) -> float:
    low = np.quantile(jumps, 0.25, method="lower")
    return float(jumps[(jumps > 0.6 * low) & (jumps < 1.6 * low)].mean())


def _count_steps(times: np.ndarray) -> np.ndarray:
    jumps = np.diff(times.astype(float))
    steps = np.rint(jumps / _typical_step(jumps))
    if steps.min() < 1 or steps.sum() > 2**53:
        raise OffGrid(_first_stray(times, 0.0))
    return np.concatenate([[0], np.cumsum(steps.astype(np.int64))])


def _scatter(times: np.ndarray, positions: np.ndarray | None, step: float) -> float:
    """The width of the band around the grid that holds every time."""
    low = high = 0.0
    for first in range(0, len(times), CHUNK):
        chunk = times[first : first + CHUNK].astype(float)
        where = (
            np.arange(first, first + len(chunk)) if positions is None else positions[first : first + CHUNK]
        )
        residuals = chunk - float(times[0]) - step * where
        low, high = min(low, residuals.min()), max(high, residuals.max())
    return high - low


def _last_decimal(times: np.ndarray) -> float:
    sample = times[:1000].astype(float)
    return next((10.0**-digits for digits in range(1, 10) if (sample.round(digits) == sample).all()), 0.0)


def _first_stray(times: np.ndarray, slack: float) -> int:
    jumps = np.diff(times.astype(float))
    step = np.quantile(jumps, 0.5, method="lower")
    misfit = np.abs(jumps - step * np.maximum(np.rint(jumps / step), 1))
    strays = misfit > JITTER * step + slack
    return int(np.argmax(strays if strays.any() else misfit)) + 1
