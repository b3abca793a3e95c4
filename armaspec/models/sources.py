"""A digest of everything that decides the machine code of the model."""

from importlib.metadata import version
from pathlib import Path

from armaspec.process.kernels.cache import KERNEL_DIGEST, source_digest

MODEL_DIGEST = source_digest(
    [Path(__file__).with_name(name) for name in ("ops.py", "marginal.py", "compiled.py")],
    KERNEL_DIGEST,
    version("pymc"),
    version("pytensor"),
)
