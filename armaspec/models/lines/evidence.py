"""Is a sharp peak a line or a resonance? Only a line keeps its amplitude and phase.

The series is shifted down by the peak's frequency and averaged in a few dozen blocks. What is left is a short
complex series, for which the evidence of each hypothesis is cheap. Its background is white noise, with or
without a resonance: a complex AR(1) of unknown width, centre and strength. Frequencies are in *bins*, that
is, cycles over the whole record.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from armaspec.types import Array, Matrix, Vector

# Prior expectations for a whole spectrum. They are spread evenly over frequency, which pays for the search.
EXPECTED_LINES = 0.5
EXPECTED_RESONANCES = 4.0
# A line's power has a log-uniform prior over this many factors of e.
POWER_RANGE = 20.0
# A resonance forgets its phase this many times in the record. One that does so less often is a line.
DECAYS = 2.0 ** np.arange(0, 8)
# One that loses less than this share of its amplitude in a sample is rarer in proportion.
USUAL_DAMPING = 0.02
# Its variance over the white noise's, evenly weighted.
STRENGTHS = np.exp(np.r_[-3:10:0.75, 10:31:1.5])
# Its centre is tried at this many steps to each side.
CENTRE_STEPS = 8
# A line is never searched more finely than this share of a bin, however weak it is.
MAX_FREQUENCY_SPREAD = 0.4


class Baseband(NamedTuple):
    """Blocks of a shifted series. ``times`` are shares of the record, and ``tones`` are unit lines."""

    times: Vector
    values: Array
    tones: Array


def log_evidences(band: Baseband, spectrum_bins: float) -> Vector:
    """Of the first m tones being lines, for m from 0 on, each times its prior probability."""
    columns = np.vstack([band.tones, band.values])
    terms = [
        nested_log_evidences(
            np.einsum("at,bt->ab", columns.conj(), columns)[None], len(band.times), spectrum_bins
        )
    ]
    for decay in DECAYS:
        variances, axes = np.linalg.eigh(np.exp(-decay * np.abs(np.subtract.outer(band.times, band.times))))
        # The centre is known to about √decay/2π bins if the resonance is strong, and to its width if weak.
        step = decay**0.75 / (2 * np.pi)
        centres = step * np.arange(-CENTRE_STEPS, CENTRE_STEPS + 1)
        rotated = (columns * np.exp(-2j * np.pi * np.multiply.outer(centres, band.times))[:, None]) @ axes
        precisions = 1 / (1 + np.multiply.outer(STRENGTHS, np.maximum(variances, 0)))
        grams = (rotated.conj()[:, :, None] * rotated[:, None]) @ precisions.T
        grams = np.moveaxis(grams, -1, 1).reshape(-1, len(columns), len(columns))
        rarity = min(1.0, decay / (2 * spectrum_bins) / USUAL_DAMPING)
        log_prior = np.log(rarity * EXPECTED_RESONANCES * step / spectrum_bins / len(DECAYS) / len(STRENGTHS))
        log_determinants = np.tile(np.log(precisions).sum(axis=1), len(centres))
        terms.append(
            nested_log_evidences(grams, len(band.times), spectrum_bins)
            + (log_determinants + log_prior)[:, None]
        )
    return logsumexp(np.vstack(terms), axis=0)


def nested_log_evidences(grams: Array, blocks: int, spectrum_bins: float) -> Matrix:
    """On (background, m), from Gram matrices of the tones and the values, at any scale of the noise."""
    count = grams.shape[-1] - 1
    work = grams.copy()
    squares = [work[:, -1, -1].real.copy()]
    floor = np.finfo(float).eps * squares[0]
    logs = [-blocks * np.log(squares[0])]
    for m in range(1, count + 1):
        row = work[:, m - 1].copy()
        work -= (
            row.conj()[:, :, None]
            * row[:, None]
            / np.maximum(row[:, m - 1].real, np.finfo(float).tiny)[:, None, None]
        )
        squares.append(np.maximum(work[:, -1, -1].real, floor))
        # Each line's power over its noise, which sets how much of its prior the data rule out.
        strengths = 1 + np.maximum(-np.diff(squares, axis=0), 0) / (squares[-1] / blocks)
        spread = np.minimum(np.sqrt(3 / (np.pi * strengths)), MAX_FREQUENCY_SPREAD)
        occam = EXPECTED_LINES * spread / spectrum_bins / (POWER_RANGE * strengths)
        logs.append(-blocks * np.log(squares[-1]) + np.log(occam).sum(axis=0))
    return np.transpose(logs)
