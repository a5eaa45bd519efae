"""Falls of the whole market that take longer than a bar."""

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import kernel

FALL = 0.1
"""A fall of this much in log price, from a high within the window, is told."""


@kernel
def find_falls(recent: Floats, market: Floats) -> Ints:
    """For each of the market's log returns: the bars that a fall has taken, if one is to be told, or 0.

    Advances `recent`: the window's returns since the last fall that was told, the newest first, then zeros.
    """
    spans = np.zeros(len(market), np.int64)
    for bar, move in enumerate(market):
        recent[1:] = recent[:-1].copy()
        recent[0] = 0.0 if np.isnan(move) else move
        totals = np.cumsum(recent)
        if totals.min() <= -FALL:
            spans[bar], recent[:] = totals.argmin() + 1, 0.0
    return spans
