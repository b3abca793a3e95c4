"""Optimise each piece of code once, which more than halves the wait of a first run.

Numba optimises every function three times and makes machine code of it, with a copy of all that it calls. A
loop that lies five calls deep goes through that six times. Here a function that only compiled code calls is
a *fragment*, which waits for the kernel that it ends in.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.core.untyped_passes import InlineClosureLikes


class FragmentCode(JITCodeLibrary):
    """Numba's library of code, left as it was written. It only lists the libraries that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class OptimisedOnce(JITCodeLibrary):
    """A library with one round of optimisation in the place of three."""

    _linking_libraries: list[Any]
    _optimize_functions = FragmentCode._optimize_functions

    def finalize(self) -> None:
        # The linker takes only what is called so far, so each library comes after all its callers.
        self._linking_libraries = list(dict.fromkeys(reversed(self._linking_libraries)))[::-1]
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            # A private copy can lose the arguments that it ignores, and the errors that it never returns.
            if function.linkage == binding.Linkage.linkonce_odr and function.name.startswith("_Z"):
                function.linkage = binding.Linkage.internal
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.loop_interleaving = True
        # Most loops here are a few steps long, so unrolling them only makes more code.
        tuning.loop_unrolling = tuning.slp_vectorization = False
        builder = binding.create_pass_builder(self.codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class LoopCompiler(compiler.CompilerBase):
    """Numba's usual passes, less those for array expressions and comprehensions, which need new arrays."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            own for own in pipeline.passes if NopythonRewrites not in own and InlineClosureLikes not in own
        ]
        pipeline.finalize()
        return [pipeline]


class KernelCompiler(compiler.Compiler):
    """Numba's ``pipeline_class`` for a function that is called from Python or from C."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = OptimisedOnce(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with _helpers_optimised_once():
            return super().compile_extra(function)


@contextmanager
def _helpers_optimised_once() -> Iterator[None]:
    """The functions behind ``np.zeros`` or a PyTensor graph. Numba's lock keeps other threads' code out."""
    codegen = cpu_target.target_context.codegen()
    with global_compiler_lock:
        usual = codegen._library_class
        codegen._library_class = OptimisedOnce
        try:
            yield
        finally:
            codegen._library_class = usual


def fragment(function: Callable[..., Any], **options: Any) -> Any:
    """Let compiled code call the function, with positional arguments. ``options`` are those of ``njit``."""

    @cache
    def lowered(arguments: tuple[Any, ...]) -> Any:
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), {"nopython": True, **options})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        context = cpu_target.target_context
        library = FragmentCode(context.codegen(), function.__qualname__)
        pipeline = compiler.Compiler if flags.nrt else LoopCompiler
        return compiler.compile_extra(
            cpu_target.typing_context, context, function, arguments, None, flags, {}, library, pipeline
        )

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            # A constant argument would get a copy of the function to itself.
            return None if keywords else lowered(tuple(map(types.unliteral, arguments))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = lowered(signature.args)
        context.add_linking_libs([callee.library, *callee.library._linking_libraries])
        return context.call_internal(builder, callee.fndesc, signature, values)

    infer_global(function, types.Function(Typing))
    return function
