"""Exact moments of the log-likelihood's derivatives, and their limits (Tanaka and Komaki, Appendix B)."""

import numpy as np
import xarray as xr
from scipy import linalg

from armaspec.errors import InputError
from armaspec.experiments.studies import checked_process
from armaspec.priors import Geometry
from armaspec.process import Process
from armaspec.process.arma import unit_density
from armaspec.types import Array
from armaspec.validation import whole

# 400 MB of dense matrices, and transforms that take about a second.
MAX_ENTRIES = 5e7
MAX_FREQUENCIES = 2**20
# An autocovariance has died away after this many multiples of 1/(1 − |λ|).
MEMORY = 50


def parameter_names(process: Process) -> list[str]:
    """In the order of a `Geometry` with σ."""
    parts = {"ar": process.ar, "ma": process.ma}
    return [f"{name}{k + 1}" for name, values in parts.items() for k in range(len(values))] + ["sigma"]


def exact_traces(geometry: Geometry, n: int) -> tuple[Array, Array, Array]:
    """With A_i = Σ⁻¹ ∂_i Σ: the traces of A_i A_j, of A_i Σ⁻¹ ∂_j ∂_k Σ and of A_i A_j A_k, each over 2n."""
    size = len(geometry.metric)
    count = n + int(MEMORY / geometry.margin)
    if size * n**2 > MAX_ENTRIES or count > MAX_FREQUENCIES:
        raise InputError(f"n = {n} is too large, or a root too near the unit circle, for dense matrices.")
    omega = np.linspace(0, np.pi, count + 1)
    scores = geometry.scores(omega)
    spectrum = unit_density(geometry.ar, geometry.ma, omega)

    def covariance(relative: Array | float) -> Array:
        """The Toeplitz matrix of the spectrum times this. σ² is left out, since it cancels in every trace."""
        return linalg.toeplitz(np.fft.irfft(spectrum * relative)[:n])

    factor = linalg.cho_factor(covariance(1.0))
    first = np.array([linalg.cho_solve(factor, covariance(score)) for score in scores.first.T])

    def traced(matrix: Array) -> Array:
        return first.reshape(size, -1) @ matrix.T.ravel() / (2 * n)

    mixed, triple = np.zeros((2, size, size, size))
    for j, k in np.ndindex(size, size):
        mixed[:, j, k] = traced(linalg.cho_solve(factor, covariance(scores.relative_second[:, j, k])))
        triple[:, j, k] = traced(first[j] @ first[k])
    return np.array([traced(matrix) for matrix in first]), mixed, triple


def moments_from(metric: Array, mixture: Array, skew: Array) -> list[Array]:
    """m_ij, m_ijk and n m_ij,k. The same algebra serves the traces and their limits g, Γ(m) and T."""
    last_lowered = np.einsum("kij->ijk", mixture)
    return [-metric, 2 * skew - mixture - np.einsum("jik->ijk", mixture) - last_lowered, last_lowered - skew]


def likelihood_moments(process: Process, n: int) -> xr.Dataset:
    """Moments of L_i…, the derivatives of the log-likelihood over n, in (ar, ma, σ).

    Returns
    -------
    xarray.Dataset
        ``m_ij`` = E L_ij, ``m_ijk`` = E L_ijk and ``m_ij_k`` = n E L_ij L_k. The dimension ``source`` has
        "exact", from the trace formulas, and "limit", from the geometry (Lemma 3).
    """
    geometry = Geometry(checked_process(process).ar, process.ma, process.sigma)
    pair, mixed, triple = exact_traces(geometry, whole(n, "n", 1))
    exact = moments_from(pair, mixed, triple + triple.swapaxes(0, 1))
    limit = moments_from(geometry.metric, geometry.connection("m"), geometry.T)
    columns = {
        name: (("source", *"ijk"[: both[0].ndim]), np.array(both))
        for name, both in zip(("m_ij", "m_ijk", "m_ij_k"), zip(exact, limit, strict=True), strict=True)
    }
    return xr.Dataset(
        columns, {"source": ["exact", "limit"], **dict.fromkeys("ijk", parameter_names(process))}
    )
