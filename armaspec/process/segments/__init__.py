"""The exact likelihood of independent segments of one process, each with regressors of its own."""

from armaspec.process.segments.groups import Group, Products
from armaspec.process.segments.joint import JointLikelihood

__all__ = ["Group", "JointLikelihood", "Products"]
