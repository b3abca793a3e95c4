"""ARMA mathematics on arrays. Nothing here knows of PyMC."""

from armaspec.process.arma import Process

__all__ = ["Process"]
