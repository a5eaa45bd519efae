"""LAPACK's Cholesky routines, callable from kernels: a third of the work of a general inverse."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address, overload

from models.arrays import Floats
from models.compiled import kernel


def _lapack(name: str) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    # Bound by name, since a kernel that holds a raw address cannot be cached.
    add_symbol(f"lassowatch_{name}", address)
    external = types.ExternalFunction(f"lassowatch_{name}", types.void(*[types.voidptr] * 5))

    def call(*pointers: Any) -> None:
        ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)(*pointers)

    overload(call, strict=False)(lambda *_: lambda a, b, c, d, e: external(a, b, c, d, e))
    return call


_dpotrf = _lapack("dpotrf")
_dpotri = _lapack("dpotri")
_LOWER = np.array([ord("L")], np.uint8)


@kernel
def invert_in_place(matrix: Floats) -> bool:
    """Overwrite a C-ordered symmetric matrix with its inverse. False if not positive definite."""
    size, status = np.empty(1, np.int32), np.empty(1, np.int32)
    size[0], status[0] = len(matrix), 0
    _dpotrf(_LOWER.ctypes, size.ctypes, matrix.ctypes, size.ctypes, status.ctypes)
    if status[0] != 0 or not np.isfinite(matrix[-1, -1]):
        return False
    _dpotri(_LOWER.ctypes, size.ctypes, matrix.ctypes, size.ctypes, status.ctypes)
    for row in range(len(matrix)):
        for column in range(row):
            matrix[row, column] = matrix[column, row]
    return bool(status[0] == 0)
