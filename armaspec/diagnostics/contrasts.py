"""Contrasts between the spectra of two independent series."""

from typing import Any

import numpy as np

from armaspec.diagnostics.curves import Bands, bands_of
from armaspec.diagnostics.features import band_power
from armaspec.diagnostics.runs import runs_of
from armaspec.diagnostics.spectra import Densities
from armaspec.process.batch.model import evenly_spaced
from armaspec.results.posterior import Posterior
from armaspec.types import Array

# Among the first values of a series, the rarest in the other shows where the two might be aligned.
PROBES = 32
MAX_OFFSETS = 200
# Two series are the same data if they overlap by this share of the shorter, and agree on nearly all of that.
MIN_OVERLAP = 0.1
MIN_AGREEMENT = 0.9
# A logarithm taken and undone loses a few digits.
SAME_VALUE = 1e-9


def partners(posterior: Posterior, reference: Posterior) -> Array:
    """A row of ``posterior`` for each draw of the reference, shuffled, since one seed gives similar draws."""
    return np.random.default_rng(0).permutation(evenly_spaced(len(reference), len(posterior)))


def ratio_bands(posterior: Posterior, reference: Posterior, freq: Array, prob: float) -> Bands:
    """Of one spectrum over another, from independent draws of each."""
    rows = partners(posterior, reference)
    above = Densities(posterior, freq)
    below = Densities(reference, freq)
    return bands_of(
        lambda part: above.widened(part)[:, rows] / below.widened(part), len(freq), len(rows), prob
    )


def power_ratio(posterior: Posterior, reference: Posterior, band: Any) -> Array:
    """Draws of one fit's power in a band over the reference's, one for each draw of the reference."""
    above, below = (band_power(own, band).values.ravel() for own in (posterior, reference))
    return above[partners(posterior, reference)] / below


def differing_stretches(lower: Array, upper: Array) -> list[slice]:
    """The runs of frequencies at which a ratio's band lies wholly above 1, or wholly below."""
    return runs_of((lower > 1).astype(int) - (upper < 1))


def begins_inside(first: Array, second: Array) -> bool:
    """Whether ``first`` is a copy of the rest of ``second`` from some point on, but for gaps."""
    probes = np.flatnonzero(~np.isnan(first))[:PROBES]
    matches = [
        np.flatnonzero(np.abs(second - first[at]) <= SAME_VALUE * abs(first[at])) - at for at in probes
    ]
    for offset in min((own for own in matches if len(own)), key=len, default=[])[:MAX_OFFSETS]:
        own = first[max(-offset, 0) :]
        other = second[max(offset, 0) :]
        length = min(len(own), len(other))
        gaps = np.abs(own[:length] - other[:length])
        compared = np.count_nonzero(~np.isnan(gaps))
        agreeing = gaps <= SAME_VALUE * np.abs(own[:length])
        # Sparse series agree on their zeros by chance.
        informative = ~np.isnan(gaps) & (own[:length] != np.nanmedian(own))
        is_long = compared >= MIN_OVERLAP * min(np.count_nonzero(~np.isnan(each)) for each in (first, second))
        if is_long and informative.sum() > 2 and agreeing[informative].mean() >= MIN_AGREEMENT:
            return True
    return False


def share_data(first: Posterior, second: Posterior) -> bool:
    """Whether two fits are of the same values, or of overlapping stretches of them."""
    own, other = (
        np.exp(posterior.observations.values) if posterior.is_logarithm else posterior.observations.values
        for posterior in (first, second)
    )
    return begins_inside(own, other) or begins_inside(other, own)
