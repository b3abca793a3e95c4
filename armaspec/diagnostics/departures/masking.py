"""Fit, turn the gross outliers into gaps, and fit again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.departures import outlier_positions
from armaspec.results.posterior import Posterior
from armaspec.series import Observations

# Large outliers hide smaller ones, which the next fit shows. Each round reaches 30 times smaller ones.
MAX_ROUNDS = 4
# Beyond this share, the values are no outliers but part of the process.
MAX_SHARE = 0.2


def without_outliers(
    tree_of: Callable[[Observations, dict[str, Any]], xr.DataTree], observations: Observations
) -> xr.DataTree:
    """The last tree that ``tree_of`` draws, given a series and the settings that record what was masked."""
    masked: list[int] = []
    allowed = MAX_SHARE * np.count_nonzero(~np.isnan(observations.values))
    for round_ in range(MAX_ROUNDS + 1):
        values = observations.values.copy()
        record = {"positions": masked, "values": values[masked].tolist()}
        values[masked] = np.nan
        tree = tree_of(replace(observations, values=values), {"masked": record})
        found = outlier_positions(Posterior(tree)).tolist() if round_ < MAX_ROUNDS else []
        if not found or len(masked) + len(found) > allowed:
            break
        masked = masked + found
    return tree
