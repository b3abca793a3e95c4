"""Integrals over frequency that resolve the sharpest peak."""

from collections.abc import Callable

import numpy as np

from armaspec.types import Array

_nodes, _weights = np.polynomial.legendre.leggauss(8)
NODES, WEIGHTS = (_nodes + 1) / 2, _weights / 2


def graded_edges(roots: Array, panels: int = 8, closeness: float = 1.0, finest: float = 1e-12) -> Array:
    """Edges on [0, π], halved until each panel is no wider than ``closeness`` × its distance to a root."""
    edges, roots = np.linspace(0, np.pi, panels + 1), np.ravel(roots)
    while True:
        middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        distances = np.abs(np.exp(1j * middles)[:, None] - roots).min(axis=1, initial=np.inf)
        coarse = widths > np.maximum(closeness * distances, finest)
        if not coarse.any():
            return edges
        edges = np.sort(np.concatenate([edges, middles[coarse]]))


def rule(edges: Array) -> tuple[Array, Array]:
    """Gauss-Legendre nodes, and weights that average over [0, π]."""
    widths = np.diff(edges)[:, None]
    return (edges[:-1, None] + widths * NODES).ravel(), (widths * WEIGHTS).ravel() / np.pi


def average(
    function: Callable[[Array], Array], edges: Array, tolerance: float, most_panels: int = 2000
) -> float:
    """The mean of a function over [0, π], halving the panels that still disagree with their halves."""

    def integrals(lefts: Array, widths: Array) -> Array:
        points = lefts[:, None] + widths[:, None] * NODES
        return function(points.ravel()).reshape(points.shape) @ WEIGHTS * widths

    lefts, widths = edges[:-1], np.diff(edges)
    rough, settled, spent = integrals(lefts, widths), 0.0, 0
    while len(lefts) and spent < most_panels:
        lefts, widths = np.concatenate([lefts, lefts + widths / 2]), np.tile(widths / 2, 2)
        halves = integrals(lefts, widths)
        allowed = (tolerance * abs(settled + halves.sum()) + 1e-15) / len(edges)
        unsure = np.tile(np.abs(halves.reshape(2, -1).sum(axis=0) - rough) > allowed, 2)
        settled += halves[~unsure].sum()
        lefts, widths, rough = lefts[unsure], widths[unsure], halves[unsure]
        spent += len(lefts)
    return float(settled + rough.sum()) / np.pi
