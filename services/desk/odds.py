"""The odds of a stretched spread, and what trades like it have earned."""

import numpy as np

from models.arrays import Floats, Ints
from models.pairs.cointegration import Cointegration
from models.pairs.odds import Ending, odds_inputs
from services.desk.defaults import RECENT_BARS, STRETCHED_Z
from services.desk.fitted import TradeRecord, desk_fit


def pair_odds(logs: Floats, a: Ints, b: Ints, fit: Cointegration) -> tuple[Floats, Floats]:
    """Each pair's chances of the target first and of the stop first. NaN unless it is stretched.

    `logs` is a window of (bars, assets) log prices, and `fit` its `fit_spreads`.
    """
    z = fit.z_scores(logs[-1, a], logs[-1, b])
    at = np.flatnonzero((np.abs(z) >= STRETCHED_Z) & np.isfinite(z))
    bars = fit.bars[at] + RECENT_BARS
    inputs = odds_inputs(logs, a[at], b[at], bars, fit.hedge_ratio[at], fit.spread_sd[at], z[at], RECENT_BARS)
    chances = np.full((len(a), len(Ending)), np.nan)
    chances[at] = desk_fit().odds.probabilities(inputs)
    return chances[:, Ending.TARGET], chances[:, Ending.STOP]


def similar_trades(tradeable: bool, z: float) -> TradeRecord:
    """The record of stretched pairs with this status and about this z-score."""
    return [each for each in desk_fit().records if each.tradeable == tradeable and each.least_z <= abs(z)][-1]
