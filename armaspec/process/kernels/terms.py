"""What follows point by point from normal laws, each in one pass. Arrays are (draw, time), at σ = 1.

Away from the ends and the gaps a law's spread is constant, so roots and logarithms are taken only where it
changes.
"""

import numpy as np

from armaspec.compiled.caching import kernel
from armaspec.types import Array, Integers, Matrix, Vector

LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


@kernel
def precision_to_laws(series: Matrix, is_known: Array, weighted: Matrix, diagonal: Matrix) -> None:
    """Turn P y into each point's mean given the others, and P's diagonal into its standard deviation."""
    precision = variance = sd = np.nan
    for draw in range(len(series)):
        for t in range(series.shape[1]):
            if diagonal[draw, t] != precision or not is_known[t]:
                precision = diagonal[draw, t] if is_known[t] and diagonal[draw, t] > 0 else np.nan
                variance = 1 / precision
                sd = np.sqrt(variance)
            weighted[draw, t] = series[draw, t] - weighted[draw, t] * variance
            diagonal[draw, t] = sd


@kernel
def write_log_densities(
    series: Matrix, means: Matrix, sds: Matrix, sigma: Vector, points: Integers, rows: Integers, out: Matrix
) -> None:
    """Set these ``rows`` of ``out`` (row, point) to the log densities of ``sigma`` times the series."""
    for draw in range(len(series)):
        row = out[rows[draw]]
        sd = highest = curvature = np.nan
        for point in range(len(points)):
            t = np.uintp(points[point])
            if sds[draw, t] != sd:
                sd = sds[draw, t]
                highest = -np.log(sigma[draw] * sd) - LOG_ROOT_TWO_PI
                curvature = 0.5 / sd**2
            row[point] = highest - curvature * (series[draw, t] - means[draw, t]) ** 2


@kernel
def write_redrawn(
    observed: Vector,
    series: Matrix,
    means: Matrix,
    sds: Matrix,
    sigma: Vector,
    noise: Matrix,
    points: Integers,
    rows: Integers,
    out: Matrix,
) -> None:
    """Set these ``rows`` of ``out`` (row, point) to draws from the laws, on the scale of ``observed``."""
    for draw in range(len(series)):
        row = out[rows[draw]]
        scale = sigma[draw]
        for point in range(len(points)):
            t = np.uintp(points[point])
            shift = means[draw, t] - series[draw, t] + sds[draw, t] * noise[draw, point]
            row[point] = observed[point] + scale * shift
