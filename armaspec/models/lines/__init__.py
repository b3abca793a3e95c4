"""Find the pure tones of a series, which have no density and become regressors."""

from armaspec.models.lines.search import find_lines, named_lines, only_lines

__all__ = ["find_lines", "named_lines", "only_lines"]
