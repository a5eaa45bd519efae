"""What holding each asset gained from bar to bar."""

import numpy as np

from models.arrays import Floats, row_blocks
from models.pairs.trading import last_prices
from services.engine.quality import CleanPrices


def held_moves(cleaned: CleanPrices) -> Floats:
    """(bars, assets) simple returns, NaN up to an asset's first price.

    A move across a hole counts in the bar that ends it. A bad close, a split or a new series is no move.
    """
    closes, moves = cleaned.prices.closes, np.full(cleaned.bad.shape, np.nan)
    # A few assets at a time, to spare memory.
    for assets in row_blocks(len(cleaned.prices.assets), len(closes)):
        last = last_prices(np.where(cleaned.bad[:, assets], np.nan, closes[:, assets]))
        moves[1:, assets] = last[1:] / last[:-1] - 1
    moves[cleaned.starts] = 0.0
    return moves
