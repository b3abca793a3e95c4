"""The exponent of a power-law background."""

from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.frequencies import checked_band
from armaspec.diagnostics.lines import resolution
from armaspec.diagnostics.peaks import real_peaks
from armaspec.diagnostics.spectra import describe
from armaspec.diagnostics.widening import widened
from armaspec.errors import InputError
from armaspec.results.posterior import Posterior

# Evenly spaced in log frequency, so that each octave counts alike.
FREQUENCIES = 200
# A bell-shaped peak has fallen to nothing at about twice the distance at which it has half its height.
PEAK_REACH = 2.0
# A peak that covers more of the band than this is the background there.
MAX_LEFT_OUT = 0.6


def slope(posterior: Posterior, band: Any) -> xr.DataArray:
    """The result of `Fit.slope`."""
    band = checked_band(posterior.axis, band)
    lowest = band.low or 2 * np.pi * resolution(posterior)
    if lowest >= band.high:
        raise InputError("The band lies below one cycle in the whole series, so it has no slope.")
    omega = np.geomspace(lowest, band.high, FREQUENCIES)
    kept = np.ones(FREQUENCIES, bool)
    for peak in real_peaks(posterior, band):
        if peak.source != "line":
            reach = PEAK_REACH * min(peak.centre - peak.stretch.low, peak.stretch.high - peak.centre)
            without = kept & (np.abs(omega - peak.centre) > max(reach, peak.stretch.high - peak.stretch.low))
            if without.mean() >= 1 - MAX_LEFT_OUT:
                kept = without
    positions = np.log(omega[kept]) - np.log(omega[kept]).mean()
    logs = np.log(widened(posterior, posterior.density(omega[kept])))
    slopes = positions @ logs / (positions @ positions)
    return posterior.labelled(slopes).rename("slope").assign_attrs(describe(posterior))
