"""Medians of values with holes."""

import numpy as np

from models.arrays import Floats
from models.compiled import kernel


def row_medians(table: Floats) -> Floats:
    """The median of each row's known values, or 0 without any. Several times faster than `np.nanmedian`."""
    ordered, known, rows = np.sort(table, axis=1), (~np.isnan(table)).sum(axis=1), np.arange(len(table))
    return np.nan_to_num((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)


@kernel
def median_in_place(values: Floats) -> float:
    """The median of the values that are not NaN, or NaN if none is. Overwrites `values`.

    For kernels: numba's own takes several times as long to compile.
    """
    count = 0
    for place in range(len(values)):
        values[count] = value = values[place]
        count += value == value
    if count == 0:
        return np.nan
    # Hoare's selection: afterwards, nothing before the middle is larger than it.
    middle, low, high = count // 2, 0, count - 1
    while low < high:
        pivot, left, right = values[middle], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high
    below = values[middle] if count % 2 else values[0]
    for place in range(middle):
        below = max(below, values[place])
    return (below + values[middle]) / 2
