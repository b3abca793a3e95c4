"""What `compiled/` assumes of Numba's internals."""

import ctypes
import inspect
import os
import signal
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.caching import NullCache
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from plain_densities import Plain

from armaspec.compiled import caching
from armaspec.compiled.caching import CodeStore, c_function, inner, kernel
from armaspec.compiled.fragments import OptimisedOnce
from armaspec.compiled.linking import link
from armaspec.compiled.pointers import as_pointer
from armaspec.compiled.whitening import whitened
from armaspec.types import Vector

SIGNATURE = numba.float64(numba.float64)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ARMASPEC_CACHE", str(tmp_path))
    return tmp_path


def doubled(x):
    return 2 * x


def was_loaded(dispatcher):
    return bool(dispatcher.stats.cache_hits) and not dispatcher.stats.cache_misses


def test_numba_keeps_its_caches_where_ours_are_put():
    assert isinstance(numba.njit(doubled)._cache, NullCache)
    assert isinstance(CFunc(doubled, (SIGNATURE.args, SIGNATURE.return_type), {}, {})._cache, NullCache)
    for name in ("load_overload", "save_overload"):
        theirs, ours = (inspect.signature(getattr(own, name)).parameters for own in (NullCache, CodeStore))
        assert len(theirs) == len(ours)


def test_a_kernel_is_kept_in_one_file_for_each_signature(cache):
    first = kernel(doubled)
    assert (first(1.5), first(2)) == (3.0, 4)
    assert not was_loaded(first)
    assert [file.suffix for file in cache.iterdir()] == [".code", ".code"]
    second = kernel(doubled)
    assert (second(1.5), second(2)) == (3.0, 4)
    assert was_loaded(second)


@pytest.mark.parametrize(
    "damage",
    [
        lambda code: b"",
        lambda code: code[:10],
        lambda code: code[: len(code) // 2],
        lambda code: code[:900] + bytes(200) + code[1100:],
    ],
    ids=["empty", "a few bytes", "truncated", "zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(cache, damage):
    kernel(doubled)(1.0)
    (file,) = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    recompiled, loaded = kernel(doubled), kernel(doubled)
    assert recompiled(4.0) == loaded(4.0) == 8
    assert not was_loaded(recompiled)
    assert was_loaded(loaded)


def test_the_files_name_holds_the_processor(cache, monkeypatch):
    codegen = cpu_target.target_context.codegen()
    before = CodeStore("name", "digest").path(SIGNATURE)
    triple, processor, features = codegen.magic_tuple()
    monkeypatch.setattr(codegen, "magic_tuple", lambda: (triple, processor + "2", features))
    assert CodeStore("name", "digest").path(SIGNATURE) != before


def test_a_c_function_is_loaded_without_being_written(cache):
    c_function(SIGNATURE, lambda: doubled, CodeStore("doubled", "1"))
    loaded = c_function(SIGNATURE, lambda: pytest.fail("It was written again."), CodeStore("doubled", "1"))
    assert ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(loaded.address)(3.0) == 6


def test_code_that_holds_an_address_is_never_kept(cache):
    large = np.ones(1_000_000)
    with pytest.raises(TypeError, match="holds an address"):
        kernel(lambda index: large[index])(0)
    assert not list(cache.iterdir())


def test_the_digest_follows_imports_through_other_files():
    sources = caching.sources_of(caching.PACKAGE / "process" / "kernels" / "marginal.py")
    assert {"complete.py", "levinson.py", "vectors.py", "caching.py"} <= {file.name for file in sources}


def test_every_import_between_compiled_files_is_one_that_the_digest_follows():
    for file in caching.PACKAGE.rglob("*.py"):
        source = file.read_text()
        if "@kernel" in source or "@inner" in source or "@allocating" in source:
            assert "from armaspec.process.kernels import" not in source, file
            assert "from armaspec.compiled import" not in source, file


def test_an_inner_function_cannot_allocate(cache):
    """So ``_nrt=False`` still takes effect, and no references are counted."""
    allocate = inner(lambda n: np.zeros(n).sum())
    with pytest.raises(numba.core.errors.NumbaError, match="NRT"):
        kernel(lambda n: allocate(n))(3)


def test_fragments_get_no_machine_code_and_the_kernel_is_optimised_once(cache, monkeypatch):
    rounds = []
    optimise = OptimisedOnce._optimize_final_module
    monkeypatch.setattr(
        OptimisedOnce, "_optimize_final_module", lambda own: (rounds.append(own.name), optimise(own))
    )
    codegen = cpu_target.target_context.codegen()
    twice = inner(lambda x: 2 * x)
    four_times = inner(lambda x: twice(twice(x)))
    outer = kernel(lambda x: four_times(x) + twice(3))
    cpu_target.target_context.refresh()
    translated = []
    add_module = codegen._add_module
    monkeypatch.setattr(
        codegen, "_add_module", lambda module: translated.append(module) or add_module(module)
    )
    assert outer(0.5) == 8
    assert len(translated) == len(rounds) == 1
    # Other code is compiled as Numba would.
    assert type(codegen.create_library("other")) is JITCodeLibrary


def test_a_fragment_passes_on_its_errors(cache):
    @inner
    def checked(x):
        if x < 0:
            raise ValueError("negative")
        return x

    for _ in ("compiled", "loaded"):
        with pytest.raises(ValueError, match="negative"):
            kernel(lambda x: checked(x))(-1.0)


def test_nan_and_division_by_zero_survive_fast_math(cache):
    assert kernel(lambda x: (np.isnan(x * np.nan), 1 / x))(0.0) == (True, np.inf)


def test_ctrl_c_is_raised_between_the_compilers_passes(cache):
    def pressing(x):
        raise NotImplementedError

    @numba.extending.overload(pressing)
    def press(x):
        os.kill(os.getpid(), signal.SIGINT)
        return lambda x: x

    with pytest.raises(KeyboardInterrupt):
        kernel(lambda x: pressing(x))(1.0)
    assert not list(cache.iterdir())
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


class Scaled(NamedTuple):
    total: float
    values: Vector


def scale_vector(values: Vector, factor: float) -> Scaled:
    if factor < 0:
        raise ValueError("negative")
    return Scaled(factor * len(values), factor * values)


def test_a_linked_kernel_passes_arrays_records_and_errors(cache):
    linked = link(kernel(scale_vector))
    caller = numba.njit(lambda values, factor: linked((values, factor)))
    found = caller(np.arange(3.0), 2.0)
    assert found.total == 6
    assert found.values.tolist() == [0, 2, 4]
    with pytest.raises(ValueError, match="negative"):
        caller(np.arange(3.0), -1.0)
    with pytest.raises(numba.TypingError):
        caller(np.arange(3), 2.0)


def test_an_address_becomes_an_array():
    values = np.arange(4.0)
    assert (
        numba.njit(lambda address: numba.carray(as_pointer(address), 4, np.float64)[3])(values.ctypes.data)
        == 3
    )


def test_a_density_is_called_by_its_address_and_fails_as_minus_infinity():
    points = np.array([[0.5, -1.0], [3.0, 0.0]])
    values, gradients = Plain(edge=2.0).compiled.values_and_gradients(points)
    np.testing.assert_allclose(values, [-0.625, -np.inf])
    np.testing.assert_allclose(gradients[0], -points[0])


def test_a_whitened_density_has_the_chain_rules_gradient():
    rng = np.random.default_rng(1)
    shift, slope, z = rng.normal(size=(3, 3))
    basis = np.tril(rng.normal(size=(3, 3)))
    density = whitened(Plain(dimensions=3).compiled, shift, basis, 0.7, slope)
    (value,), (gradient,) = density.values_and_gradients(z[None])
    x = shift + basis @ z
    assert value == pytest.approx(-0.7 * x @ x / 2 + slope @ (x - shift))
    np.testing.assert_allclose(gradient, (slope - 0.7 * x) @ basis)


def test_the_slope_levels_off_so_that_the_density_stays_proper():
    density = whitened(Plain().compiled, np.zeros(2), np.eye(2), 1.0, np.array([2.0, 0]))
    values, gradients = density.values_and_gradients(np.array([[20.0, 0], [-20, 0]]))
    np.testing.assert_allclose(values, [-200 + 12, -200 - 12])
    np.testing.assert_allclose(gradients[:, 0], [-20, 20])
