"""What holding each asset gained from bar to bar."""

import numpy as np

from models.arrays import Floats
from models.pairs.trading import last_prices
from services.core.prices import Prices
from services.engine.quality import series_starts


def held_moves(prices: Prices) -> Floats:
    """(bars, assets) simple returns, NaN up to an asset's first price.

    A move across a hole counts in the bar that ends it. A redenomination or relisting is no move.
    """
    closes = last_prices(prices.closes)
    moves = np.vstack([np.full(len(prices.assets), np.nan), closes[1:] / closes[:-1] - 1])
    moves[series_starts(prices)] = 0.0
    return moves
