"""Model families. Each is one file with one subclass of `Specification`, imported here."""

from armaspec.process.families.arma import Arma
from armaspec.process.families.base import Local, Pair, Specification
from armaspec.process.families.flexible import Flexible
from armaspec.process.families.seasonal import SeasonalArma

__all__ = ["Arma", "Flexible", "Local", "Pair", "SeasonalArma", "Specification"]
