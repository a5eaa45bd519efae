"""What holding each asset gained from bar to bar."""

import numpy as np

from models.arrays import Floats
from models.pairs.trading import last_prices
from services.engine.quality import CleanPrices


def held_moves(cleaned: CleanPrices) -> Floats:
    """(bars, assets) simple returns, NaN up to an asset's first price.

    A move across a hole counts in the bar that ends it. A bad close, a split or a new series is no move.
    """
    closes = last_prices(cleaned.tradeable.closes)
    moves = np.vstack([np.full(closes.shape[1], np.nan), closes[1:] / closes[:-1] - 1])
    moves[cleaned.starts] = 0.0
    return moves
