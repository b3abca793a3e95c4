"""Progress bars and notices, on standard error so that results can be piped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bar(label: str, total: float | None, shown: bool) -> Iterator[Callable[..., Any]]:
    """Yield a function that takes rich's ``advance``, ``completed``, ``total`` and ``description``."""
    if not shown:
        yield lambda **changes: None
        return
    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("left:"),
        progress.TimeRemainingColumn(),
    ]
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda **changes: bar.update(task, **changes)
