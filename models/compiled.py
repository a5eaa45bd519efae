"""The one way in which kernels are compiled."""

import ast
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit, types, version_info
from numba.core import caching
from numba.core.typing import arraydecl
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Lets sums vectorise. Full fastmath would also assume away NaN, which marks a missing price.
_REORDERED_SUMS = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk and release the GIL."""
    compile_ = njit(cache=True, nogil=True, fastmath=_REORDERED_SUMS, error_model="numpy")
    return cast(_Function, compile_(function))


def shared(function: _Function) -> _Function:
    """Leave a function as plain Python, and let kernels call it too."""
    return cast(_Function, register_jitable(function))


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


class _LinkedStamp:
    """Dates a cached kernel by all the source that it is compiled from.

    numba checks only the kernel's own file, and would go on running old callees and imported constants.
    """

    def __init__(self, function: Callable[..., Any], path: str) -> None:
        super().__init__(function, path)  # type: ignore[call-arg]
        self._module = function.__module__

    def get_source_stamp(self) -> str:
        sources = map(_source, sorted(_linked_modules(self._module)))
        return hashlib.sha256(b"".join(sources)).hexdigest()

    def get_disambiguator(self) -> str:
        # In the file's name too: numba unpickles an old index before checking it, and fails on renamed types.
        return f"{super().get_disambiguator()}-{self.get_source_stamp()[:12]}"  # type: ignore[misc]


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
