"""The Fisher metric of an ARMA spectrum, its tensors and its Laplacian. Nothing here knows of priors."""

from armaspec.priors.geometry.jets import Jet
from armaspec.priors.geometry.tensors import Geometry, fisher_metric

__all__ = ["Geometry", "Jet", "fisher_metric"]
