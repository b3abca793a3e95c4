"""Undo the bridge over the wall, by rejection."""

import numpy as np

from armaspec.types import Array

# The bridge's width, as a share of the posterior's typical W. About three draws in four are then kept.
WIDTH = 0.4


def kept_draws(log_chance: Array, draws: int, rng: np.random.Generator) -> Array | None:
    """Keep each of a chain's draws with its chance, and pick ``draws`` of those evenly. None if too few."""
    kept = np.flatnonzero(log_chance > -rng.exponential(size=len(log_chance)))
    return kept[np.linspace(0, len(kept) - 1, draws).round().astype(int)] if len(kept) >= draws else None


def run_length(log_wall: Array, width: float, draws: int) -> int:
    """How many bridged draws leave ``draws``, with some to spare, given log W for rough posterior draws."""
    if width == 0:
        return draws
    excess = np.mean(np.minimum(np.hypot(1, width * np.exp(-log_wall)), 20)) - 1
    return int(draws * (1.03 + 1.6 * excess) + 4 * np.sqrt(draws * excess) + 5)
