"""The odds of a stretched spread, and what trades like it have earned."""

import numpy as np

from models.arrays import Floats, Ints
from models.pairs.cointegration import Cointegration
from models.pairs.odds import Ending, odds_inputs
from services.desk.defaults import RECENT_BARS, STRETCHED_Z
from services.desk.fitted import TradeRecord, desk_fit


def stretched_inputs(logs: Floats, a: Ints, b: Ints, fit: Cointegration) -> tuple[Ints, Floats]:
    """The places of the stretched pairs, and the inputs of their odds. `fit` is from `fit_spreads`."""
    z = fit.z_scores(logs[-1, a], logs[-1, b])
    at = np.flatnonzero((np.abs(z) >= STRETCHED_Z) & np.isfinite(z))
    bars = fit.bars[at] + RECENT_BARS
    return at, odds_inputs(
        logs, a[at], b[at], bars, fit.hedge_ratio[at], fit.spread_sd[at], z[at], RECENT_BARS
    )


def pair_odds(logs: Floats, a: Ints, b: Ints, fit: Cointegration) -> tuple[Floats, Floats]:
    """Each pair's chances of the target first and of the stop first. NaN unless it is stretched."""
    at, inputs = stretched_inputs(logs, a, b, fit)
    chances = np.full((len(a), len(Ending)), np.nan)
    chances[at] = desk_fit().odds.probabilities(inputs)
    return chances[:, Ending.TARGET], chances[:, Ending.STOP]


def similar_trades(tradeable: bool, z: float) -> TradeRecord:
    """The record of stretched pairs with this status and about this z-score."""
    return [each for each in desk_fit().records if each.tradeable == tradeable and each.least_z <= abs(z)][-1]
