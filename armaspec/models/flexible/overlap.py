"""Which factors may stand side by side.

Where two can draw the same feature, the posterior is a long curved valley that costs ten times as much to
sample. So a local factor must act on a finer scale than the main factor resolves at its centre.
"""

from armaspec.models.flexible.grid import stretch_of
from armaspec.models.flexible.scan import Scan, range_of
from armaspec.process.families import Flexible, Local
from armaspec.types import Array

# A narrow factor has twice as many frequencies in its range as a slow one, and meets the main one sooner.
NARROW_MARGIN = 1.5
# Beside a main factor of this degree, a narrow one made a fit four times as slow, and spared it no terms.
MAX_DEGREE_BESIDE_NARROW = 400
# In multiples of 1 − warp. Below this frequency a narrow factor would only share the slow one's work.
SLOW_RANGE = 12.0


def is_slower(slow: Local, main: Flexible) -> bool:
    """Whether the slow factor acts below what the main one resolves."""
    return stretch_of(slow.warp) >= main.degree * stretch_of(main.warp)


def is_apart(model: Flexible) -> bool:
    """Whether its slow factor, if any, `is_slower`. Narrow ones are held to `has_room` as they are chosen."""
    return all(factor.is_narrow or is_slower(factor, model.main) for factor in model.local_factors)


def has_room(scan: Scan, main: Flexible, slow: Local | None) -> Array:
    """Which of its narrow factors are clear of both."""
    lowest = SLOW_RANGE * (1 - slow.warp) if slow else 0.0
    is_above = scan.centres - range_of(scan.warps) > lowest
    is_finer = stretch_of(scan.warps) >= NARROW_MARGIN * main.degree * stretch_of(main.warp, scan.centres)
    return is_above & is_finer & (main.degree <= MAX_DEGREE_BESIDE_NARROW)
