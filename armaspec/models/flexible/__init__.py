"""The flexible family's members: the prior over them, and the search for those that carry its weight."""

from armaspec.models.flexible.grid import MEMORIES, Grid
from armaspec.models.flexible.local import family_members
from armaspec.models.flexible.search import FlexibleSearch

__all__ = ["MEMORIES", "FlexibleSearch", "Grid", "family_members"]
