"""Bars in, statistics out: everything that the evidence is weighed from."""

from typing import NamedTuple

import numpy as np

from models.alarm.habits import HABIT_STATISTICS, Habits, follow_habits, new_habits
from models.alarm.links import LINK_STATISTICS, STRONGEST_LINK, LinkTally, new_link_tally, tally_links
from models.alarm.predictor import Predictor
from models.alarm.statistics import STATISTICS, Tally, largest_move, new_tally, tally_bar
from models.alarm.surprise import Mood, measure_surprise, new_mood
from models.alarm.traces import TRACES, trace_bar
from models.arrays import Floats, Ints
from models.compiled import kernel

REFIT_BARS = 24
"""The predictor is refitted this often, on a window that ends this many bars back."""
_FIRST_HABIT = STATISTICS + LINK_STATISTICS
_FIRST_TRACE = _FIRST_HABIT + HABIT_STATISTICS
INPUTS = _FIRST_TRACE + TRACES
_MARKET_MEMORY = 100
# The statistics of an asset that has just joined say too little.
_SETTLING_BARS = 48
# Nor do those of one that is back from a pause this long, until it has this many returns again.
_PAUSE_BARS, _REJOINING_BARS = 6, 18


class Detector(NamedTuple):
    """All that is remembered between bars."""

    mood: Mood
    tally: Tally
    links: LinkTally
    habits: Habits
    absence: Ints
    """(assets, 2): bars since the last return, and returns still needed after a pause."""
    market_size: Floats
    """(1,) the usual size of the market's move."""
    bars_seen: Ints
    """(1,)"""


class Readings(NamedTuple):
    """One row per bar."""

    statistics: Floats
    """(bars, assets, INPUTS)"""
    move: Floats
    """(bars, assets): the latest own move in standard deviations; NaN if the asset is not judged."""
    partners: Ints
    """(bars, assets): the other end of a clear new link, or -1."""
    predicted: Floats
    market: Floats
    """(bars,) the market's move over its usual size."""


def new_detector(assets: int) -> Detector:
    memory = new_mood(assets), new_tally(assets), new_link_tally(assets), new_habits(assets)
    return Detector(
        *memory, np.zeros((assets, 2), np.int64), market_size=np.ones(1), bars_seen=np.zeros(1, np.int64)
    )


@kernel
def read_bars(detector: Detector, predictor: Predictor, returns: Floats) -> Readings:
    """Advance `detector` through (bars, assets) returns."""
    bars, assets = returns.shape
    statistics, market = np.empty((bars, assets, INPUTS), np.float32), np.empty(bars)
    move, predicted = np.empty((bars, assets)), np.empty((bars, assets))
    partners = np.empty((bars, assets), np.intp)
    for bar in range(bars):
        number, out = detector.bars_seen[0], statistics[bar]
        surprise = measure_surprise(returns[bar], predictor, detector.mood)
        last = detector.tally.last.copy()
        tally_bar(detector.tally, number, surprise, out)
        linked = tally_links(detector.links, number, surprise.own, predictor.own_links, out)
        follow_habits(detector.habits, predictor, out, out[:, STRONGEST_LINK], out[:, _FIRST_HABIT:])
        trace_bar(surprise, last, out[:, STATISTICS], out[:, _FIRST_TRACE:])
        for asset in range(assets):
            is_back = _follow_absence(detector.absence[asset], np.isnan(returns[bar, asset]))
            judged = is_back and detector.habits.bars[asset] > _SETTLING_BARS
            move[bar, asset] = largest_move(detector.tally, number, asset) if judged else np.nan
            partners[bar, asset], predicted[bar, asset] = linked[asset], surprise.predicted_return[asset]
        usual = detector.market_size[0]
        market[bar] = surprise.market / usual
        detector.market_size[0] = max(usual + (1.25 * abs(surprise.market) - usual) / _MARKET_MEMORY, 0.1)
        detector.bars_seen[0] += 1
    return Readings(statistics, move, partners, predicted, market)


@kernel
def _follow_absence(absence: Ints, missing: bool) -> bool:
    """Whether the asset has a return now, and enough of them since its last pause."""
    absence[0] = absence[0] + 1 if missing else 0
    absence[1] = _REJOINING_BARS if absence[0] >= _PAUSE_BARS else max(absence[1] - (not missing), 0)
    return not missing and absence[1] == 0
