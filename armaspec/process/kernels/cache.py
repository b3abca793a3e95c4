"""Compile once and keep the result in a folder named after everything that went into it.

Numba's own cache notices a change only in a function's own file, so it would serve stale callers.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
import platformdirs

# No flag that assumes finite values: the kernels test for NaN.
FAST_MATH = {"contract", "nsz", "arcp"}


def source_digest(files: Iterable[Path], *versions: str) -> str:
    digest = hashlib.sha256(" ".join(versions).encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def cache_folder(digest: str) -> Path | None:
    """The folder for one digest, or None where it cannot be written and nothing is kept."""
    folder = Path(os.environ.get("ARMASPEC_CACHE") or platformdirs.user_cache_dir("armaspec")) / digest
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


def cached_in(folder: Path | None, compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Apply a Numba decorator so that it caches in ``folder``."""
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, str(folder or "")
    try:
        return compiler(cache=folder is not None, error_model="numpy", fastmath=FAST_MATH)(function)
    finally:
        config.CACHE_DIR = previous


KERNEL_DIGEST = source_digest(Path(__file__).parent.glob("*.py"), numba.__version__)
KERNEL_FOLDER = cache_folder(KERNEL_DIGEST)


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python may call."""
    return cached_in(
        KERNEL_FOLDER, lambda **options: numba.njit(nogil=True, no_cfunc_wrapper=True, **options), function
    )


def inner(function: Callable[..., Any], flags: set[str] = FAST_MATH) -> Any:
    """A compiled function for other kernels only. It allocates nothing, so it counts no references."""
    return numba.extending.register_jitable(error_model="numpy", fastmath=flags, _nrt=False)(function)


def long_sum(function: Callable[..., Any]) -> Any:
    """An `inner` function whose sums may be reordered to vectorise them, which would slow short ones down."""
    return inner(function, FAST_MATH | {"reassoc"})


def inlined(function: Callable[..., Any]) -> Any:
    """An `inner` function that is copied into its callers: passing records costs more than a short step."""
    options = {"error_model": "numpy", "fastmath": FAST_MATH, "_nrt": False, "forceinline": True}
    return numba.extending.register_jitable(**options)(function)


def allocating(function: Callable[..., Any]) -> Any:
    """A compiled function for other kernels only, which may create arrays."""
    return numba.extending.register_jitable(error_model="numpy", fastmath=FAST_MATH)(function)
