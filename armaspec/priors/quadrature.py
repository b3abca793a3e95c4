"""Frequency nodes for integrals of a spectrum's derivatives, however near the circle its roots lie."""

import numpy as np

from armaspec.types import Array

NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)


def frequency_rule(roots: Array) -> tuple[Array, Array]:
    """Nodes in (0, π), and weights for ∫ dω/4π over [−π, π] of an even function. No root is on the circle.

    A root λ puts a pole at ω = arg λ + i log|λ|. Panels are halved until each lies a full width from every
    pole, so their number grows only with the logarithm of the peak's sharpness.
    """
    nonzero = roots[roots != 0]
    poles = np.abs(np.angle(nonzero)) + 1j * np.log(np.abs(nonzero))
    # Enough panels at the start for a product of four polynomials, which oscillates without any pole.
    count = 2 + len(roots)
    width = np.pi / count
    centres = (np.arange(count) + 0.5) * width
    nodes, weights = [], []
    while len(centres):
        distance = np.abs(centres[:, None] - poles).min(axis=1, initial=np.inf)
        done = distance >= 1.25 * width
        nodes.append((centres[done, None] + NODES * width / 2).ravel())
        weights.append(np.tile(WEIGHTS * width / (4 * np.pi), done.sum()))
        width /= 2
        centres = (centres[~done, None] + [-width / 2, width / 2]).ravel()
    return np.concatenate(nodes), np.concatenate(weights)
