"""What `armaspec experiment NAME` needs to know of a study."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from armaspec.tasks import Runner


@dataclass(frozen=True)
class Experiment:
    """``run(full, seed, runner)`` tabulates simulation beside theory; ``draw(table)`` gives its figure."""

    summary: str
    run: Callable[[bool, int, Runner], pd.DataFrame]
    draw: Callable[[pd.DataFrame], Any]
