"""Standard normal values by the million. NumPy's take longer than all the filtering that they feed.

The method is Marsaglia and Tsang's ziggurat: layers of equal area cover the density, and a point of a random
layer is kept if it lies under the curve. The bits come from Steele, Lea and Flood's SplitMix64.
"""

from functools import cache
from math import erfc, exp, log, pi, sqrt

import numpy as np

from armaspec.compiled.caching import inlined, kernel
from armaspec.types import Array, Vector

LAYERS = 256
# Where the tail begins, if so many layers are to end exactly at the top of the density.
TAIL = 3.6541528853610088
# SplitMix64's step, and its two multipliers.
STEP = np.uint64(0x9E3779B97F4A7C15)
FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


@cache
def layer_edges() -> Vector:
    """The half-width of each layer, from the lowest, which includes the tail's area; and then 0."""
    area = TAIL * exp(-(TAIL**2) / 2) + sqrt(pi / 2) * erfc(TAIL / sqrt(2))
    edges = [area / exp(-(TAIL**2) / 2), TAIL]
    while len(edges) < LAYERS:
        edges.append(sqrt(-2 * log(area / edges[-1] + exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


@inlined
def scrambled(state: np.uint64) -> np.int64:
    """64 random bits."""
    bits = (state ^ (state >> np.uint64(30))) * FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * SECOND_MULTIPLIER
    return np.int64(bits ^ (bits >> np.uint64(31)))


@inlined
def signed_uniform(bits: np.int64) -> float:
    """Between −1 and 1 and never 0, from the highest 53 bits. The lowest are left to choose a layer."""
    return ((bits >> 11) | 1) * 2.0**-52


@kernel
def fill_normal(values: Vector, state: np.uint64, edges: Vector) -> None:
    """From this state of the generator."""
    filled = 0
    while filled < len(values):
        state += STEP
        bits = scrambled(state)
        layer = bits & (LAYERS - 1)
        value = signed_uniform(bits) * edges[layer]
        if abs(value) >= edges[layer + 1]:
            is_kept = False
            while layer == 0 and not is_kept:
                excess = -np.log(abs(signed_uniform(scrambled(state + STEP)))) / TAIL
                state += STEP + STEP
                is_kept = excess**2 < -2 * np.log(abs(signed_uniform(scrambled(state))))
                value = np.copysign(TAIL + excess, value)
            if layer > 0:
                state += STEP
                bottom = np.exp(-(edges[layer] ** 2) / 2)
                top = np.exp(-(edges[layer + 1] ** 2) / 2)
                if bottom + abs(signed_uniform(scrambled(state))) * (top - bottom) > np.exp(-(value**2) / 2):
                    continue
        values[np.uintp(filled)] = value
        filled += 1


def standard_normals(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Independent values, which ``rng`` determines."""
    values = np.empty(shape)
    fill_normal(values.reshape(-1), rng.integers(2**64, dtype=np.uint64), layer_edges())
    return values
