"""Shares a picture out among groups, as rectangles in which linked groups lie near each other.

Points are complex numbers, in a picture that is 1 high.
"""

from itertools import accumulate, combinations

import numpy as np

from models.arrays import Floats, Ints

_ROUNDS = 4
_BEST_SHAPE = 1.5
"""A tile's width over its height. Names are wide."""
_SHAPE_WEIGHT = 0.4
_STAYING_WEIGHT = 10.0


def arrange_tiles(
    areas: Floats, pulls: Floats, width: float, homes: np.ndarray | None = None
) -> tuple[np.ndarray, Ints]:
    """Each group's (top left, bottom right), and the groups in the order of their tiles.

    `pulls` is (groups, groups). With `homes`, each tile keeps as close to that point as it can.
    """
    pulls, shares = pulls / max(pulls.sum(), 1e-12), areas / areas.sum()

    def cut(order: list[int]) -> np.ndarray:
        return np.array(_cut(shares[order].tolist(), 0j, width + 1j))[np.argsort(order)]

    def cost(order: list[int]) -> float:
        tiles = cut(order)
        middles, sizes = tiles.mean(axis=1), tiles[:, 1] - tiles[:, 0]
        stretch = np.log(sizes.real / sizes.imag / _BEST_SHAPE) ** 2
        moved = 0 if homes is None else shares @ np.abs(middles - homes) ** 2
        lengths = (pulls * np.abs(middles[:, None] - middles)).sum()
        return float(lengths + _SHAPE_WEIGHT * stretch.mean() + _STAYING_WEIGHT * moved)

    order = list(range(len(areas))) if homes is None else np.argsort(homes.real).tolist()
    lowest = cost(order)
    for _ in range(_ROUNDS):
        before = lowest
        for first, second in combinations(range(len(order)), 2):
            trial = order.copy()
            trial[first], trial[second] = trial[second], trial[first]
            if (found := cost(trial)) < lowest:
                order, lowest = trial, found
        if lowest == before:
            break
    return cut(order), np.array(order)


def _cut(areas: list[float], low: complex, high: complex) -> list[tuple[complex, complex]]:
    """Halve the list by area, and the rectangle across its longer side, until each area has its own."""
    if len(areas) == 1:
        return [(low, high)]
    sums, size = list(accumulate(areas)), high - low
    count = min(range(1, len(areas)), key=lambda count: abs(2 * sums[count - 1] - sums[-1]))
    share = sums[count - 1] / sums[-1]
    if size.real > _BEST_SHAPE * size.imag:
        step, across = complex(share * size.real, 0), complex(0, size.imag)
    else:
        step, across = complex(0, share * size.imag), complex(size.real, 0)
    return _cut(areas[:count], low, low + step + across) + _cut(areas[count:], low + step, high)
