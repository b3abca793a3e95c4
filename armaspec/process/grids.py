"""Frequency grids on [0, π], and integrals over them that resolve the sharpest peak."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armaspec.types import Array

# Eight points give ten digits on a panel no wider than its distance to the nearest pole.
_nodes, _weights = np.polynomial.legendre.leggauss(8)
NODES = (_nodes + 1) / 2
WEIGHTS = _weights / 2
# Integrals below this are rounding error, which no halving of panels removes.
NEGLIGIBLE = 1e-15


class Rule(NamedTuple):
    """Angular frequencies, and weights whose sum with a function's values is its integral over π."""

    omega: Array
    weights: Array


def midpoints(count: int) -> Array:
    """The middles of ``count`` equal panels on [0, π]. The ends, where a mean may be infinite, stay out."""
    return np.pi * (np.arange(count) + 0.5) / count


def interior_frequencies(panels: int) -> Array:
    """The inner edges of equal panels, in cycles per sample."""
    return np.linspace(0, 0.5, panels + 1)[1:-1]


def middles(edges: Array) -> Array:
    """The middle of each panel."""
    return (edges[1:] + edges[:-1]) / 2


def graded_edges(roots: Array, panels: int = 8, closeness: float = 1.0, finest: float = 1e-12) -> Array:
    """Edges on [0, π], halved until each panel is no wider than ``closeness`` × its distance to a root."""
    roots = np.ravel(roots)
    # No panel further round the circle from a root than this many can be too wide for it.
    reach = int(np.ceil(np.pi / closeness))
    edges = [np.linspace(0, np.pi, panels + 1)]
    while len(roots) and np.pi / panels > finest:
        width = np.pi / panels
        own_panels = (np.abs(np.angle(roots)) / width).astype(int)
        nearby = np.clip(own_panels[:, None] + np.arange(-reach, reach + 1), 0, panels - 1)
        coarse = width > closeness * np.abs(np.exp(1j * width * (nearby + 0.5)) - roots[:, None])
        edges.append(width * (np.unique(nearby[coarse]) + 0.5))
        roots = roots[coarse.any(axis=1)]
        panels *= 2
    return np.sort(np.concatenate(edges))


def gauss_rule(edges: Array) -> Rule:
    """The Gauss-Legendre rule on each panel. Where the edges span [0, π], its weights average."""
    widths = np.diff(edges)[:, None]
    return Rule((edges[:-1, None] + widths * NODES).ravel(), (widths * WEIGHTS).ravel() / np.pi)


def adaptive_average(
    function: Callable[[Array], Array], edges: Array, tolerance: float, max_panels: int = 2000
) -> float:
    """The mean of a function over [0, π], halving the panels that still disagree with their halves."""

    def integrals(lefts: Array, widths: Array) -> Array:
        points = lefts[:, None] + widths[:, None] * NODES
        return function(points.ravel()).reshape(points.shape) @ WEIGHTS * widths

    lefts = edges[:-1]
    widths = np.diff(edges)
    rough = integrals(lefts, widths)
    settled = 0.0
    panels_spent = 0
    while len(lefts) and panels_spent < max_panels:
        lefts = np.concatenate([lefts, lefts + widths / 2])
        widths = np.tile(widths / 2, 2)
        halves = integrals(lefts, widths)
        allowed = (tolerance * abs(settled + halves.sum()) + NEGLIGIBLE) / len(edges)
        unsure = np.tile(np.abs(halves.reshape(2, -1).sum(axis=0) - rough) > allowed, 2)
        settled += halves[~unsure].sum()
        lefts = lefts[unsure]
        widths = widths[unsure]
        rough = halves[unsure]
        panels_spent += len(lefts)
    return float(settled + rough.sum()) / np.pi
