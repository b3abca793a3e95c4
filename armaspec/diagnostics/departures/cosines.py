"""The power of the innovations by time and frequency. Under a right model each cell is a χ² over its dof."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from armaspec.diagnostics.periodogram import typical_length
from armaspec.types import Array

# Finer frequencies than this show nothing more, and their transform leaves the cache.
MAX_FRAME = 2**15


class Cells(NamedTuple):
    """Sums of squares and their degrees of freedom, which are also their means under the model."""

    power: Array
    dof: Array


def frame_cells(errors: Array, length: int) -> Cells:
    """Of shape (frame, k): the squared cosine transform, at k/(2 × length) cycles per sample.

    A gap counts as 0, and takes its share of the degrees of freedom away.
    """
    frames = errors[: len(errors) // length * length].reshape(-1, length)
    missing = np.isnan(frames)
    power = fft.dct(np.where(missing, 0, frames) if missing.any() else frames, norm="ortho")
    power *= power
    observed = 1 - np.count_nonzero(missing, axis=1) / length
    return Cells(power, np.broadcast_to(observed[:, None], power.shape))


def spectrum_cells(errors: Array, segments: list[slice]) -> Cells:
    """Of shape (k,), over frames that each lie in one segment. The mean takes the power at k = 0."""
    typical = typical_length([segment.stop - segment.start for segment in segments])
    frames = -(-typical // MAX_FRAME)
    length = typical if frames == 1 else fft.prev_fast_len(typical // frames, real=True)
    if len(segments) > 1:
        pieces = [errors[segment] for segment in segments]
        errors = np.concatenate(
            [part for own in pieces for part in (own, np.full(-len(own) % length, np.nan))]
        )
    cells = frame_cells(errors, length)
    return Cells(np.r_[0, cells.power[:, 1:].sum(axis=0)], np.full(length, cells.dof[:, 0].sum()))


def even_starts(length: int, groups: int) -> Array:
    """Where each of this many nearly equal groups starts."""
    return np.arange(groups) * length // groups
