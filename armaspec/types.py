"""Type names shared by every layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
type Seed = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None

# C-contiguous arrays, as kernels take them. `compiled.ops` reads these names from their annotations.
type Vector = Array
type Matrix = Array
type Integers = Array
