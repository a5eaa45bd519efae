"""LAPACK's Cholesky routines, callable from kernels: a third of the work of a general inverse."""

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from models.arrays import Floats
from models.compiled import kernel


def _lapack(name: str) -> types.ExternalFunction:
    # Bound by name, since a kernel that holds a raw address cannot be cached.
    add_symbol(f"lassowatch_{name}", get_cython_function_address("scipy.linalg.cython_lapack", name))
    return types.ExternalFunction(f"lassowatch_{name}", types.void(*[types.voidptr] * 5))


_dpotrf = _lapack("dpotrf")
_dpotri = _lapack("dpotri")
_LOWER = ord("L")


@kernel
def factor_in_place(matrix: Floats) -> bool:
    """Overwrite a C-ordered symmetric matrix with its Cholesky factor. False if not positive definite."""
    side, size, status = (
        np.full(1, _LOWER, np.uint8),
        np.full(1, len(matrix), np.int32),
        np.zeros(1, np.int32),
    )
    _dpotrf(side.ctypes, size.ctypes, matrix.ctypes, size.ctypes, status.ctypes)
    return bool(status[0] == 0 and np.isfinite(matrix[-1, -1]))


@kernel
def invert_in_place(matrix: Floats) -> bool:
    """Overwrite a C-ordered symmetric matrix with its inverse. False if not positive definite."""
    if not factor_in_place(matrix):
        return False
    side, size, status = (
        np.full(1, _LOWER, np.uint8),
        np.full(1, len(matrix), np.int32),
        np.zeros(1, np.int32),
    )
    _dpotri(side.ctypes, size.ctypes, matrix.ctypes, size.ctypes, status.ctypes)
    for row in range(len(matrix)):
        for column in range(row):
            matrix[row, column] = matrix[column, row]
    return bool(status[0] == 0)
