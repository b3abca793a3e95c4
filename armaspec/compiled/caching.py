"""Compile once, and keep the machine code in a file named after everything that went into it.

Numba's own cache notices a change only in a function's own file, and trusts a damaged file.
"""

import gc
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numba
import platformdirs
from numba.core import event, serialize
from numba.core.caching import NullCache
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from armaspec.compiled.fragments import KernelCompiler, fragment
from armaspec.errors import InputError
from armaspec.files import replacing
from armaspec.interrupts import check_interrupt, held_interrupts

# No flag that assumes finite values: the kernels test for NaN.
FAST_MATH = {"contract", "nsz", "arcp"}
OPTIONS = {"error_model": "numpy", "fastmath": FAST_MATH}
PACKAGE = Path(__file__).parents[1]
CHECKSUM_BYTES = hashlib.sha256().digest_size
# A few hundred megabytes at most.
OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
# The imports through which compiled code reaches other compiled code.
COMPILED_IMPORT = re.compile(rb"^\s*from armaspec\.((?:compiled|process\.kernels)\.\w+) import", re.MULTILINE)


@cache
def sources_of(file: Path) -> frozenset[Path]:
    """The file, and every file of compiled code that it imports, directly or not."""
    found = {file}
    waiting = [file]
    while waiting:
        for name in COMPILED_IMPORT.findall(waiting.pop().read_bytes()):
            imported = PACKAGE / (name.decode().replace(".", "/") + ".py")
            if imported not in found:
                found.add(imported)
                waiting.append(imported)
    return frozenset(found)


@cache
def source_digest(file: Path) -> str:
    """Changes whenever the machine code of a function in this file could."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.version_info[:2]}".encode())
    for source in sorted(sources_of(file)):
        digest.update(source.read_bytes())
    return digest.hexdigest()


class CodeStore(NullCache):
    """Takes the place of a Numba function's cache: one file for each signature, with a checksum."""

    def __init__(self, name: str, digest: str) -> None:
        self.name = name
        self.digest = digest

    def path(self, signature: Any) -> Path:
        """Where the code for this signature and this processor is kept."""
        folder = Path(os.environ.get("ARMASPEC_CACHE") or platformdirs.user_cache_dir("armaspec"))
        identity = (self.digest, signature, cpu_target.target_context.codegen().magic_tuple())
        return folder / f"{self.name}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:20]}.code"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function, or None if its file is absent or damaged."""
        try:
            content = self.path(signature).read_bytes()
        except OSError:
            return None
        checksum = content[:CHECKSUM_BYTES]
        code = content[CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() != checksum:
            return None
        # Numba would also load all that it needs to compile, which takes ten times as long.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        """A folder that cannot be written only costs time."""
        if result.library.has_dynamic_globals:
            raise TypeError(f"{self.name} holds an address of this process, so its code cannot be kept.")
        # The last field lists the callees' Python environments. None is read, and they would import PyTensor.
        *state, _ = result._reduce()
        code = serialize.dumps((*state, []))
        with suppress(InputError), replacing(self.path(signature)) as scratch:
            scratch.write_bytes(hashlib.sha256(code).digest() + code)


class _BetweenPasses(event.Listener):
    def on_start(self, compiler_pass: Any) -> None:
        check_interrupt()

    def on_end(self, compiler_pass: Any) -> None:
        pass


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Looking for garbage among the compilers' millions of objects would take a tenth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], OBJECTS_BETWEEN_COLLECTIONS))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def compiling() -> Iterator[None]:
    """LLVM's callbacks would swallow Ctrl-C, so it is raised between the compiler's passes."""
    listening = event.install_listener("numba:run_pass", _BetweenPasses())
    with global_compiler_lock, held_interrupts(), listening, _seldom_collecting():
        yield


def digest_of(function: Callable[..., Any]) -> str:
    """The `source_digest` of the file that defines a function."""
    return source_digest(Path(function.__code__.co_filename))


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python may call. It releases the interpreter's lock."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=KernelCompiler, **OPTIONS)(
        function
    )
    dispatcher._cache = CodeStore(function.__name__, digest_of(function))
    dispatcher.compile = compiling()(dispatcher.compile)
    return dispatcher


def allocating(function: Callable[..., Any]) -> Any:
    """A compiled function for other kernels only, which may make arrays."""
    return fragment(function, _nrt=True, forceinline=False, **OPTIONS)


def inner(function: Callable[..., Any], flags: set[str] = FAST_MATH) -> Any:
    """A compiled function for other kernels only. It makes no arrays, so it counts no references."""
    return fragment(function, _nrt=False, forceinline=False, **OPTIONS | {"fastmath": flags})


def inlined(function: Callable[..., Any]) -> Any:
    """An `inner` function that is copied into its callers: passing records costs more than a short step."""
    return fragment(function, _nrt=False, forceinline=True, **OPTIONS)


def long_sum(function: Callable[..., Any]) -> Any:
    """An `inner` function whose sums may be reordered to vectorise them, which would slow short ones down."""
    return inner(function, FAST_MATH | {"reassoc"})


class CFunction(NamedTuple):
    """A function with C's calling convention. ``library`` keeps its code in memory."""

    address: int
    library: Any


def c_function(signature: Any, write: Callable[[], Callable[..., Any]], store: CodeStore | None) -> CFunction:
    """Compile the function that ``write`` returns. If ``store`` has the code, ``write`` is not called."""
    with compiling():
        if store and (found := store.load_overload(signature, cpu_target.target_context)):
            address = found.library.get_pointer_to_function(found.fndesc.llvm_cfunc_wrapper_name)
            return CFunction(address, found.library)
        function = CFunc(write(), (signature.args, signature.return_type), {}, dict(OPTIONS), KernelCompiler)
        function._cache = store or NullCache()
        function.compile()
        return CFunction(function.address, function._library)


@cache
def compiled(signature: Any, function: Callable[..., int]) -> CFunction:
    """A function of this package as a C function, kept on disk."""
    return c_function(signature, lambda: function, CodeStore(function.__name__, digest_of(function)))


def function_from(source: str, name: str, namespace: dict[str, Any]) -> Callable[..., Any]:
    """Define a function whose number of arguments is known only now. Numba needs them spelt out."""
    scope = {"__name__": __name__, **namespace}
    exec(source, scope)
    return scope[name]
