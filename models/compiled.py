"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Lets sums vectorise. Full fastmath would also assume away NaN, which marks a missing price.
_REORDERED_SUMS = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk and release the GIL."""
    compile_ = njit(cache=True, nogil=True, fastmath=_REORDERED_SUMS, error_model="numpy")
    return cast(_Function, compile_(function))
