"""Array types shared by all layers."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_BLOCK_CELLS = 100_000
_Array = TypeVar("_Array", bound=np.ndarray[Any, Any])


def read_only(array: _Array) -> _Array:
    """A view that cannot be written, for handing to another thread."""
    view = array.view()
    view.flags.writeable = False
    return view


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Cut a table's rows into runs, so that work on a long history needs little spare memory."""
    step = max(_BLOCK_CELLS // max(columns, 1), 1)
    return [slice(first, min(first + step, rows)) for first in range(0, rows, step)]


def take_columns(array: NDArray[Any], columns: Ints, blank: float) -> NDArray[Any]:
    """A copy of `array[..., columns]`, in which column -1 is filled with `blank`."""
    taken = np.full((*array.shape[:-1], len(columns)), blank, array.dtype)
    taken[..., columns >= 0] = array[..., columns[columns >= 0]]
    return taken
