"""The one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core import caching
from numba.extending import is_jitted, register_jitable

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


def _linked_modules(module: str) -> set[str]:
    """A module, and all those whose kernels end up compiled into its own."""
    imported = {value.__module__ for value in vars(sys.modules[module]).values() if is_jitted(value)}
    return {module}.union(*map(_linked_modules, imported - {module}))


class _LinkedStamp:
    """numba checks only a kernel's own file, so after an update it would go on running old callees."""

    def __init__(self, function: Callable[..., Any], path: str) -> None:
        super().__init__(function, path)  # type: ignore[call-arg]
        self._module = function.__module__

    def get_source_stamp(self) -> object:
        files = (str(sys.modules[module].__file__) for module in sorted(_linked_modules(self._module)))
        return [Path(file).stat().st_mtime_ns for file in files]


class ChosenCache(_LinkedStamp, caching.UserProvidedCacheLocator):
    """In NUMBA_CACHE_DIR."""


class InTreeCache(_LinkedStamp, caching.InTreeCacheLocator):
    """Beside the source."""


class UserCache(_LinkedStamp, caching.UserWideCacheLocator):
    """In the user's cache folder, for a read-only install."""


config.CACHE_LOCATOR_CLASSES = ",".join(
    f"{__name__}.{locator.__name__}" for locator in (ChosenCache, InTreeCache, UserCache)
)
