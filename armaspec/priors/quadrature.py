"""Frequency nodes for integrals of a spectrum's derivatives, however near the circle its roots lie."""

import numpy as np

from armaspec.process.polynomials import inverse_roots
from armaspec.types import Array

NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
NARROWEST = 1e-15


def frequency_rule(ar: Array, ma: Array) -> tuple[Array, Array]:
    """Nodes in (0, π), and weights for ∫ dω/4π over [−π, π] of an even function.

    A root λ puts a pole at ω = arg λ + i log|λ|. Panels are halved until each lies a full width from every
    pole, so their number grows only with the logarithm of the peak's sharpness.
    """
    roots = np.concatenate([inverse_roots(ar), inverse_roots(-ma)])
    roots = roots[roots != 0]
    poles = np.abs(np.angle(roots)) + 1j * np.log(np.abs(roots))
    # Enough panels at the start for a product of four polynomials, which oscillates without any pole.
    count = 2 + max(len(ar), len(ma))
    width = np.pi / count
    centres = (np.arange(count) + 0.5) * width
    nodes, weights = [], []
    while len(centres):
        distance = np.abs(centres[:, None] - poles).min(axis=1, initial=np.inf)
        done = (distance >= 1.25 * width) | (width < NARROWEST)
        nodes.append((centres[done, None] + NODES * width / 2).ravel())
        weights.append(np.tile(WEIGHTS * width / (4 * np.pi), done.sum()))
        width /= 2
        centres = (centres[~done, None] + [-width / 2, width / 2]).ravel()
    return np.concatenate(nodes), np.concatenate(weights)
