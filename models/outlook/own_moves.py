"""Each asset's own move: its log return less beta times the market's, which is the median across assets.

Beta, and the usual standard deviation of the own move, come from up to 720 bars that end 24 bars back.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.compiled import kernel
from models.median import median_in_place
from models.outlook.outcomes import HORIZON_BARS

USUAL_BARS = 720
FEWEST_RETURNS = 96
LONGEST_HOLE = 24
"""The move across a hole of up to this many bars is judged when the next price comes."""
_DEPTH = USUAL_BARS + HORIZON_BARS
_COUNT, _RETURN, _MARKET, _RETURN_SQUARE, _CROSS, _MARKET_SQUARE, _SUMS = range(7)
_SMALLEST_VARIANCE = 1e-14


class MarketModel(NamedTuple):
    """What is remembered between bars."""

    returns: Floats
    """(depth, assets): a ring of one-bar returns."""
    market: Floats
    """(depth,)"""
    sums: Floats
    """(assets, sums) over the bars that define the usual."""
    absent: Ints
    """(assets,) bars since the last move."""
    absent_time: Floats
    """(assets,) the same in trading time."""
    missed_market: Floats
    """(assets,) the market's move meanwhile."""
    bars: Ints
    """(1,)"""


class OwnMoves(NamedTuple):
    """Tables are (bars, assets), with NaN where unknown."""

    own: Floats
    """Across a hole, scaled to the size of one bar's."""
    usual: Floats
    implied: Floats
    """Beta times the market's move."""
    market_usual: Floats
    """The market's standard deviation over the same bars as `usual`."""
    market: Floats
    """(bars,)"""


def new_market_model(assets: int) -> MarketModel:
    return MarketModel(
        returns=np.full((_DEPTH, assets), np.nan, np.float32),
        market=np.zeros(_DEPTH),
        sums=np.zeros((assets, _SUMS)),
        absent=np.zeros(assets, np.int64),
        absent_time=np.zeros(assets),
        missed_market=np.zeros(assets),
        bars=np.zeros(1, np.int64),
    )


@kernel
def find_own_moves(model: MarketModel, moves: Floats, elapsed: Floats, restarts: Mask) -> OwnMoves:
    """Advance through (bars, assets) log `moves`, each from the asset's last trusted close.

    `elapsed` is each bar's trading time since the one before, in bars. `restarts` mark new series.
    """
    bars, assets = moves.shape
    own, usual = np.full((bars, assets), np.nan, np.float32), np.full((bars, assets), np.nan, np.float32)
    implied, market_usual, market = own.copy(), own.copy(), np.zeros(bars, np.float32)
    fresh = np.empty(assets)
    for bar in range(bars):
        _slide_window(model, restarts[bar])
        for asset in range(assets):
            judged = model.absent[asset] <= LONGEST_HOLE
            fresh[asset] = moves[bar, asset] - model.missed_market[asset] if judged else np.nan
        median = median_in_place(fresh)
        market[bar] = 0.0 if np.isnan(median) else median
        slot = model.bars[0] % _DEPTH
        model.market[slot] = market[bar]
        for asset in range(assets):
            span = model.absent_time[asset] + elapsed[bar]
            market_move = model.missed_market[asset] + market[bar]
            beta, usual[bar, asset], market_usual[bar, asset] = _fit(model.sums[asset])
            if model.absent[asset] <= LONGEST_HOLE and not np.isnan(moves[bar, asset]):
                implied[bar, asset] = beta * market_move
                own[bar, asset] = (moves[bar, asset] - beta * market_move) / np.sqrt(span)
            model.returns[slot, asset] = moves[bar, asset] if span == 1 else np.nan
            if np.isnan(moves[bar, asset]) and not restarts[bar, asset]:
                model.absent[asset] += 1
                model.absent_time[asset], model.missed_market[asset] = span, market_move
            else:
                model.absent[asset], model.absent_time[asset], model.missed_market[asset] = 0, 0.0, 0.0
        model.bars[0] += 1
    return OwnMoves(own, usual, implied, market_usual, market)


@kernel
def _slide_window(model: MarketModel, restarts: Mask) -> None:
    """Take in the bar that is now 24 back, and drop the one that is 720 before it."""
    for slot, sign in (((model.bars[0] - HORIZON_BARS) % _DEPTH, 1.0), (model.bars[0] % _DEPTH, -1.0)):
        market = model.market[slot]
        for asset, sums in enumerate(model.sums):
            value = np.float64(model.returns[slot, asset])
            if not np.isnan(value):
                sums[_COUNT] += sign
                sums[_RETURN] += sign * value
                sums[_MARKET] += sign * market
                sums[_RETURN_SQUARE] += sign * value**2
                sums[_CROSS] += sign * value * market
                sums[_MARKET_SQUARE] += sign * market**2
    for asset, restarted in enumerate(restarts):
        if restarted:
            model.sums[asset], model.returns[:, asset] = 0.0, np.nan


@kernel
def _fit(sums: Floats) -> tuple[float, float, float]:
    """Beta, and the standard deviations of the own move and of the market; NaN with too little to go on."""
    count = sums[_COUNT]
    if count < FEWEST_RETURNS:
        return np.nan, np.nan, np.nan
    mean, market_mean = sums[_RETURN] / count, sums[_MARKET] / count
    covariance = sums[_CROSS] / count - mean * market_mean
    market_variance = max(sums[_MARKET_SQUARE] / count - market_mean**2, _SMALLEST_VARIANCE)
    variance = sums[_RETURN_SQUARE] / count - mean**2 - covariance**2 / market_variance
    if variance < _SMALLEST_VARIANCE:
        return np.nan, np.nan, np.nan
    return covariance / market_variance, np.sqrt(variance), np.sqrt(market_variance)
