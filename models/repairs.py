"""Recognises the two jumps that are no return and no new series: a bad close, and a split."""

import numpy as np

from models.arrays import Floats
from models.compiled import kernel, shared
from models.median import median_in_place

# A close is suspect if it jumps this far in log price, and this many times the asset's recent mean move,
_SMALLEST_JUMP, _JUMP_SIZES = 0.09, 5.0
# while the median of the other assets moves less than this.
_CALM_MARKET = 0.05
# It was bad if it lies this far from the closes on both sides, and they lie this near to each other.
_SMALLEST_SPIKE = 0.12
_NEAR, _NEAR_SIZES = 0.07, 6.0
# New shares for one old share. A reverse split has the reciprocal of a whole one.
_SPLITS = (1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0, 12.0, 15.0, 20.0, 25.0, 30.0, 40.0, 50.0, 100.0)
_SPLIT_SIZES, _SPLIT_TOLERANCES = 4.0, (0.05, 0.08)


@kernel
def is_suspect(closes: Floats, last: Floats, asset: int, size: float) -> bool:
    """Whether one of a bar's (assets,) closes has jumped alone. `size` is its recent mean absolute return."""
    ratio = closes[asset] / last[asset]
    if abs(ratio - 1) < _SMALLEST_JUMP / 2 or not abs(np.log(ratio)) >= max(
        _SMALLEST_JUMP, _JUMP_SIZES * size
    ):
        return False
    others = np.empty(len(closes))
    for other in range(len(closes)):
        others[other] = np.nan if other == asset else np.log(closes[other] / last[other])
    return not abs(median_in_place(others)) >= _CALM_MARKET


@shared
def came_back(before: float, suspect: float, after: float, size: float) -> bool:
    """Whether the close after a suspect one shows that it was bad."""
    out, back = abs(np.log(suspect / before)), abs(np.log(after / suspect))
    near = min(out / 2, back / 2, max(_NEAR, _NEAR_SIZES * size))
    return bool((out + back) / 2 >= _SMALLEST_SPIKE and abs(np.log(after / before)) <= near)


@shared
def split_shares(ratio: float, size: float) -> float:
    """New shares for one old, if a price `ratio` times the last is near a usual split. Otherwise 1."""
    jump, shares = abs(np.log(ratio)), 1.0
    nearest = min(max(_SPLIT_SIZES * size, _SPLIT_TOLERANCES[0]), _SPLIT_TOLERANCES[1])
    if jump < np.log(_SPLITS[0]) - nearest:
        return shares
    for usual in _SPLITS:
        # Real crashes of a third are about as common as three-for-two splits, so those must fit closer.
        miss = abs(jump - np.log(usual)) * (2 if usual < 2 else 1)
        if miss <= nearest and (ratio < 1 or usual >= 2):
            nearest, shares = miss, usual
    return shares if ratio < 1 else 1 / shares
