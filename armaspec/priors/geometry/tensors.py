"""The information geometry of an ARMA spectrum, in the notation of Tanaka and Komaki."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from armaspec.errors import InputError
from armaspec.priors.geometry.jets import Jet
from armaspec.priors.geometry.scores import Scores
from armaspec.process.arma import checked_coefficients
from armaspec.process.grids import gauss_rule, graded_edges
from armaspec.process.polynomials import inverse_roots
from armaspec.types import Array
from armaspec.validation import one_of, positive

# Relative rounding error is about 1e-16 / margin in a tensor, and 1e-16 / separation² in a Laplacian.
MIN_MARGIN = 1e-12
MIN_SEPARATION = 1e-5
# Each connection is Levi-Civita's plus this multiple of T.
CONNECTIONS = {"m": 0.5, "e": -0.5, "levi-civita": 0.0}


class Geometry:
    """The tensors at one process. Indices run over ar, then ma, then σ if ``sigma`` is given.

    Every integral is over [−π, π], and l stands for log S.

    Examples
    --------
    >>> Geometry(ar=[0.6]).inverse_metric.round(6)  # 1 − 0.6²
    array([[0.64]])
    """

    def __init__(self, ar: ArrayLike = (), ma: ArrayLike = (), sigma: float | None = None) -> None:
        self.ar, self.ma = checked_coefficients(ar, ma)
        self.sigma = None if sigma is None else positive(sigma, "sigma")
        roots = np.concatenate([inverse_roots(self.ar), inverse_roots(-self.ma)])
        # How far the outermost root lies inside the unit circle.
        self.margin = float(1 - np.abs(roots).max(initial=0))
        if self.margin < MIN_MARGIN:
            raise InputError(
                f"A root of ar = {self.ar.tolist()}, ma = {self.ma.tolist()} is within {MIN_MARGIN:g} of "
                "the unit circle, too near for the geometry to be computed."
            )
        # Enough panels for a product of four polynomials, which oscillates even without a pole.
        self.omega, averaging = gauss_rule(graded_edges(roots, 4 * (2 + len(roots)), closeness=0.3, finest=0))
        self._weights = averaging / 2
        self._scores = self.scores(self.omega)

    def scores(self, omega: Array) -> Scores:
        """The derivatives of the spectrum at these angular frequencies."""
        return Scores(self.ar, self.ma, self.sigma, omega)

    def _integral(self, left: Array, right: Array) -> Array:
        """∫ left ⊗ right dω/4π."""
        return np.tensordot((left.T * self._weights).T, right, axes=(0, 0))

    @property
    def _score_pairs(self) -> Array:
        return self._scores.first[:, :, None] * self._scores.first[:, None]

    @cached_property
    def metric(self) -> Array:
        """g_ij = ∫ ∂_i l ∂_j l dω/4π."""
        return self._weighted_scores.T @ self._weighted_scores

    @property
    def _weighted_scores(self) -> Array:
        return np.sqrt(self._weights)[:, None] * self._scores.first

    @cached_property
    def _triangle(self) -> Array:
        """g = triangle' triangle. Factoring the scores, not g, keeps half of the digits that would go."""
        return np.linalg.qr(self._weighted_scores, mode="r")

    @cached_property
    def separation(self) -> float:
        """The sine of the least angle between AR and MA directions: 0 at a shared root, 1 if pure."""
        p = len(self.ar)
        q = len(self.ma)
        if p == 0 or q == 0:
            return 1.0
        ma_directions = np.linalg.qr(self._triangle[:, p : p + q]).Q
        return float(np.linalg.svd(ma_directions[p:], compute_uv=False).min())

    @cached_property
    def frame(self) -> Array:
        """Columns that are orthonormal under the metric."""
        if self.separation < MIN_SEPARATION:
            raise InputError(
                f"ar = {self.ar.tolist()} and ma = {self.ma.tolist()} share a root, or nearly so. The "
                "process has a lower order, and the Fisher metric has no inverse there."
            )
        return np.linalg.inv(self._triangle)

    @cached_property
    def inverse_metric(self) -> Array:
        """g^ij."""
        return self.frame @ self.frame.T

    @cached_property
    def T(self) -> Array:
        """T_ijk = ∫ ∂_i l ∂_j l ∂_k l dω/2π."""
        return 2 * self._integral(self._scores.first, self._score_pairs)

    def connection(self, kind: str = "levi-civita") -> Array:
        """Γ_i,jk of the ``"m"``, ``"e"`` or ``"levi-civita"`` connection, with the first index lowered."""
        multiple = CONNECTIONS[one_of(kind, "connection", CONNECTIONS)]
        return self._integral(self._scores.first, self._scores.second) + multiple * self.T

    @cached_property
    def M(self) -> Array:
        """M_i,jkl = ∫ ∂_i l (∂_j ∂_k ∂_l S / S) dω/4π."""
        tensor = np.zeros(self.metric.shape * 2)
        for j in range(len(tensor)):
            tensor[:, j] = self._integral(self._scores.first, self._scores.relative_third(j))
        return tensor

    @cached_property
    def N(self) -> Array:
        """N_ij,kl = ∫ (∂_i ∂_j S / S) (∂_k ∂_l S / S) dω/4π."""
        return self._integral(self._scores.relative_second, self._scores.relative_second)

    @cached_property
    def L(self) -> Array:
        """L_ij,kl = ∫ ∂_i l ∂_j l (∂_k ∂_l S / S) dω/4π."""
        return self._integral(self._score_pairs, self._scores.relative_second)

    @cached_property
    def skewness(self) -> Array:
        """T_i = T_ijk g^jk, as a vector in the orthonormal frame."""
        directions = self._scores.first @ self.frame
        return 2 * self._integral(directions, np.sum(directions**2, axis=1))

    @cached_property
    def coordinates(self) -> Jet:
        """The parameters as functions on the manifold: Δθ^k = −g^ij Γ^k_ij. Other jets grow from these."""
        trace = self._integral(self._scores.first @ self.frame, self._scores.traced_second(self.frame))
        values = np.concatenate([self.ar, self.ma, [] if self.sigma is None else [self.sigma]])
        return Jet.of(values.astype(np.longdouble), self.frame, -self.frame @ trace)


def fisher_metric(ar: ArrayLike = (), ma: ArrayLike = (), sigma: float | None = None) -> Array:
    """The Fisher information of one observation, in (ar, ma), or in (ar, ma, σ) if ``sigma`` is given.

    Examples
    --------
    >>> fisher_metric(ar=[0.6], sigma=2.0).round(6) + 0
    array([[1.5625, 0.    ],
           [0.    , 0.5   ]])
    """
    return Geometry(ar, ma, sigma).metric
