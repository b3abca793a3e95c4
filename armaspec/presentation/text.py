"""Plain text for a terminal."""

import textwrap
from collections.abc import Sequence

WIDTH = 100


def wrapped(lines: list[str]) -> str:
    """One paragraph for each."""
    return "\n".join(
        textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def printable(text: str) -> str:
    """A column's name must not be able to drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def listing(items: Sequence[str], total: int | None = None) -> str:
    """Such as "a, b and c". ``total`` counts those that were left out too."""
    if total is not None and total > len(items):
        items = [*items, f"{total - len(items):,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
