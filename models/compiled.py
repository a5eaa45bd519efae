"""The one way in which kernels are compiled."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import config, njit, typeof, types, version_info
from numba.core import caching, codegen, compiler
from numba.core.runtime import rtsys
from numba.core.typing import arraydecl
from numba.extending import overload, register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

_STAMP_IN_NAME = 12
_OPTIONS = {
    # Lets sums vectorise. Full fastmath would also assume away NaN, which marks a missing price.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    # Neither is needed by plain loops, and both take time to compile.
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


class KernelCall(NamedTuple):
    """A kernel, with the types of the arguments that Python gives it."""

    function: Callable[..., Any]
    signature: tuple[Any, ...]

    def compile(self) -> None:
        _compiled(self.function).compile(self.signature)


class _Rehearsal:
    calls: list[KernelCall] | None = None
    in_kernel = False


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk and release the GIL.

    A kernel that another calls is compiled into its caller, without a cache or a Python wrapper of its own.
    To keep the first run short, write loops: array expressions, assignments of arrays to slices and numpy's
    sorting each take a second or more to compile.
    """

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if _Rehearsal.calls is None:
            return _compiled(function)(*arguments)
        return _interpret(function, arguments, _Rehearsal.calls)

    overload(call, jit_options=_OPTIONS, strict=False)(lambda *_: function)
    return cast(_Function, call)


def shared(function: _Function) -> _Function:
    """Leave a function as plain Python, and let kernels call it too."""
    return cast(_Function, register_jitable(function))


def is_cached(wrapped: Any) -> bool:
    """Whether the present source of this kernel has been compiled before."""
    function = wrapped.__wrapped__
    pattern = f"*.{function.__name__}-*-{_stamp(function.__module__)[:_STAMP_IN_NAME]}.*.nbi"
    return any(Path(_compiled(function).stats.cache_path).glob(pattern))


@contextmanager
def rehearsal() -> Iterator[list[KernelCall]]:
    """Run kernels as plain Python in all threads, and list those that would have been compiled, in order."""
    calls: list[KernelCall] = []
    _Rehearsal.calls = calls
    try:
        with np.errstate(all="ignore"):
            yield calls
    finally:
        _Rehearsal.calls = None


def _interpret(function: Callable[..., Any], arguments: tuple[Any, ...], calls: list[KernelCall]) -> Any:
    if _Rehearsal.in_kernel:
        return function(*arguments)
    if (call := KernelCall(function, tuple(map(typeof, arguments)))) not in calls:
        calls.append(call)
    _Rehearsal.in_kernel = True
    try:
        return function(*arguments)
    finally:
        _Rehearsal.in_kernel = False


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    dispatcher = njit(pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


@cache
def _source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()


@cache
def _linked_modules(module: str) -> frozenset[str]:
    """A module, and all of its own package that it imports, directly or not."""
    named: set[str] = set()
    for statement in ast.parse(_source(module)).body:
        if isinstance(statement, ast.ImportFrom):
            named |= {str(statement.module), *(f"{statement.module}.{each.name}" for each in statement.names)}
        elif isinstance(statement, ast.Import):
            named |= {each.name for each in statement.names}
    package = module.partition(".")[0]
    imported = (name for name in named if name.startswith(f"{package}.") and name in sys.modules)
    return frozenset({module}).union(*map(_linked_modules, imported))


@cache
def _stamp(module: str) -> str:
    return hashlib.sha256(b"".join(map(_source, sorted(_linked_modules(module))))).hexdigest()


class _KernelCache(caching.FunctionCache):
    """Loads machine code without importing numba's compiler passes, which take a quarter of a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
        return None  # The guard has swallowed an error, so the kernel is compiled instead.


class _CalleeLibrary(codegen.JITCodeLibrary):
    """Gets no machine code, since a kernel links in the optimised LLVM code of its callees."""

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration and function.linkage.name in ("external", "linkonce_odr"):
                    function.linkage = linkage


class _KernelCompiler(compiler.Compiler):
    """Gives a `_CalleeLibrary` to all that a kernel calls. numba compiles in one thread at a time."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        generator = self.state.targetctx.codegen()
        self.state.library = generator.create_library(function.__qualname__)
        self.state.library.enable_object_caching()
        generator._library_class = _CalleeLibrary
        try:
            return super().compile_extra(function)
        finally:
            del generator._library_class


class _LinkedStamp:
    """Dates a cached kernel by all the source that it is compiled from.

    numba checks only the kernel's own file, and would go on running old callees and imported constants.
    """

    def __init__(self, function: Callable[..., Any], path: str) -> None:
        super().__init__(function, path)  # type: ignore[call-arg]
        self._module = function.__module__

    def get_source_stamp(self) -> str:
        return _stamp(self._module)

    def get_disambiguator(self) -> str:
        # In the file's name too: numba unpickles an old index before checking it, and fails on renamed types.
        return f"{super().get_disambiguator()}-{_stamp(self._module)[:_STAMP_IN_NAME]}"  # type: ignore[misc]


class ChosenCache(_LinkedStamp, caching.UserProvidedCacheLocator):
    """In NUMBA_CACHE_DIR."""


class InTreeCache(_LinkedStamp, caching.InTreeCacheLocator):
    """Beside the source."""


class UserCache(_LinkedStamp, caching.UserWideCacheLocator):
    """In the user's cache folder, for a read-only install."""


config.CACHE_LOCATOR_CLASSES = ",".join(
    f"{__name__}.{locator.__name__}" for locator in (ChosenCache, InTreeCache, UserCache)
)


def _index_type(array: Any, index: Any, plain: Any = arraydecl.get_array_index_type) -> Any:
    """Lets an `IntEnum` index an array, as in later numba. Intel Macs have wheels only up to 0.62."""
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    parts = [types.intp if isinstance(part, types.IntEnumMember) else part for part in parts]
    return plain(array, types.Tuple(parts) if isinstance(index, types.BaseTuple) else parts[0])


if version_info.short < (0, 68):
    arraydecl.get_array_index_type = _index_type
