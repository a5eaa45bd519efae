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
    for bar in range(len(market)):
        total, lowest, span = 0.0, np.inf, 0
        entering = 0.0 if np.isnan(market[bar]) else np.float64(market[bar])
        for back in range(len(recent)):
            recent[back], entering = entering, recent[back]
            total += recent[back]
            if total < lowest:
                lowest, span = total, back + 1
        if lowest <= -FALL:
            spans[bar], recent[:] = span, 0.0
    return spans
