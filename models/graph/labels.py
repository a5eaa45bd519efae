"""Labels that cover neither each other nor a node."""

import numpy as np

from models.arrays import Floats, Ints

_CELL = 2
"""Pixels on each side of a cell of the grid that records what is taken."""
_SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
"""Where a label may stand, the best first: below, above, right, left, and then the corners."""


def place_labels(
    centres: Floats,
    radii: Floats,
    sizes: Floats,
    order: Ints,
    area: tuple[int, int],
    vital: int = 0,
    titles: Floats | None = None,
) -> dict[int, tuple[float, float]]:
    """The top left corner of each label that fits, in pixels like all else.

    Nodes in `order` get their turn one by one. The first `vital` may cover a later node, if they must.
    They alone may cover `titles`, whose rows are left, top, right and bottom.
    """
    (x, y), (width, height) = centres.T, sizes.T
    across, down = _SIDES.T
    gaps = radii[:, None] + 2 * _CELL
    lefts = x[:, None] + across * gaps + np.outer(width, across - 1) / 2
    tops = y[:, None] + down * gaps + np.outer(height, down - 1) / 2
    rights, bottoms = lefts + width[:, None], tops + height[:, None]
    inside = (lefts >= 0) & (tops >= 0) & (rights <= area[0]) & (bottoms <= area[1])
    candidates = _cells(lefts, tops, rights, bottoms, area).tolist()

    # Each row of a grid is one integer, with a bit for each cell.
    everything, vitals, earlier = ([0] * (area[1] // _CELL + 1) for _ in range(3))
    discs = _cells(x - radii, y - radii, x + radii, y + radii, area)
    left, top, right, bottom = (np.empty((0, 4)) if titles is None else titles).T
    names = _cells(left, top, right, bottom, area)
    for grid, taken in ((everything, discs), (everything, names), (vitals, discs[order[:vital]])):
        for box in taken.tolist():
            _take(grid, box)

    placed = {}
    allowed = inside.tolist()
    for turn, node in enumerate(order.tolist()):
        boxes, grids = candidates[node], (everything, vitals, earlier) if turn < vital else (everything,)
        sides = (_free_side(grid, boxes, allowed[node]) for grid in grids)
        if (side := next((each for each in sides if each is not None), None)) is not None:
            for grid in grids:
                _take(grid, boxes[side])
            placed[node] = (float(lefts[node, side]), float(tops[node, side]))
        if turn < vital:
            _take(earlier, discs[node].tolist())
    return placed


def _cells(left: Floats, top: Floats, right: Floats, bottom: Floats, area: tuple[int, int]) -> Ints:
    edges = np.stack([left, top, right + _CELL, bottom + _CELL], axis=-1)
    return np.clip(edges, 0, np.tile(area, 2) + _CELL).astype(int) // _CELL


def _free_side(grid: list[int], boxes: list[list[int]], allowed: list[bool]) -> int | None:
    for side, (left, top, right, bottom) in enumerate(boxes):
        if allowed[side] and not any(map(((1 << right) - (1 << left)).__and__, grid[top:bottom])):
            return side
    return None


def _take(grid: list[int], box: list[int]) -> None:
    left, top, right, bottom = box
    grid[top:bottom] = map(((1 << right) - (1 << left)).__or__, grid[top:bottom])
