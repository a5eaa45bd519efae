"""Bars in, statistics out: everything that the evidence is weighed from."""

from typing import NamedTuple

import numpy as np

from models.alarm.links import LINK_STATISTICS, LinkTally, new_link_tally, tally_links
from models.alarm.predictor import Predictor
from models.alarm.statistics import STATISTICS, Tally, new_tally, tally_bar
from models.alarm.surprise import Mood, measure_surprise, new_mood
from models.arrays import Floats, Ints
from models.compiled import kernel

REFIT_BARS = 24
"""The predictor is refitted this often, on a window that ends this many bars back."""
INPUTS = STATISTICS + LINK_STATISTICS + 2
_MARKET_MEMORY = 100
# The statistics of an asset that has just joined say too little.
_SETTLING_BARS = 24


class Detector(NamedTuple):
    """All that is remembered between bars."""

    mood: Mood
    tally: Tally
    links: LinkTally
    market_size: Floats
    """(1,) the usual size of the market's move."""
    bars_seen: Ints
    """(1,)"""
    bars_in: Floats
    """(assets,) bars since the asset joined."""


class Readings(NamedTuple):
    """One row per bar."""

    statistics: Floats
    """(bars, assets, INPUTS)"""
    shock: Floats
    """(bars, assets): this one bar's residual over its size of late. NaN where the asset cannot be judged."""
    predicted: Floats
    market: Floats
    """(bars,) the market's move over its usual size."""


def new_detector(assets: int) -> Detector:
    return Detector(
        new_mood(assets),
        new_tally(assets),
        new_link_tally(assets),
        np.ones(1),
        np.zeros(1, np.int64),
        np.zeros(assets),
    )


@kernel
def read_bars(detector: Detector, predictor: Predictor, returns: Floats) -> Readings:
    """Advance `detector` through (bars, assets) returns."""
    bars, assets = returns.shape
    statistics, market = np.empty((bars, assets, INPUTS), np.float32), np.empty(bars)
    shock, predicted = np.empty((bars, assets)), np.empty((bars, assets))
    members = 0
    for asset in range(assets):
        members += predictor.bars[asset] > 0
    for bar in range(bars):
        surprise, out = measure_surprise(returns[bar], predictor, detector.mood), statistics[bar]
        for asset in range(assets):
            detector.bars_in[asset] = detector.bars_in[asset] + 1 if predictor.bars[asset] > 0 else 0
            settled = detector.bars_in[asset] > _SETTLING_BARS
            shock[bar, asset] = (
                abs(surprise.residual[asset]) / detector.tally.scale[asset] if settled else np.nan
            )
            predicted[bar, asset] = surprise.predicted_return[asset]
            out[asset, -2] = np.sqrt(np.log(min(members, 150)))
            out[asset, -1] = min(detector.bars_in[asset] / 144, 1.0)
        tally_bar(detector.tally, detector.bars_seen[0], surprise, out)
        tally_links(detector.links, detector.bars_seen[0], surprise.own, predictor.own_links, out)
        detector.bars_seen[0] += 1
        usual = detector.market_size[0]
        market[bar] = surprise.market / usual
        detector.market_size[0] = max(usual + (1.25 * abs(surprise.market) - usual) / _MARKET_MEMORY, 0.1)
    return Readings(statistics, shock, predicted, market)
