"""Times: their spellings, the regular grids they lie on, and their units."""
