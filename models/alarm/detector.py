"""Computes the inputs of the alarm's network from returns, bar by bar."""

from typing import NamedTuple

import numpy as np

from models.alarm.bar_inputs import BAR_INPUT_NAMES, write_bar_inputs
from models.alarm.links import LINK_INPUT_NAMES, SHORTEST_SPAN_GAIN, LinkSums, add_to_links, new_link_sums
from models.alarm.long_run import LONG_RUN_INPUT_NAMES, LongRunMeans, follow_long_run, new_long_run_means
from models.alarm.predictor import Predictor
from models.alarm.residuals import Volatility, bar_residuals, new_volatility
from models.alarm.spans import SPAN_INPUT_NAMES, SpanSums, add_to_spans, largest_move, new_span_sums
from models.arrays import Floats, Ints
from models.compiled import kernel

REFIT_BARS = 24
"""The predictor is refitted this often, on a window that ends this many bars back."""
INPUT_NAMES = (*SPAN_INPUT_NAMES, *LINK_INPUT_NAMES, *LONG_RUN_INPUT_NAMES, *BAR_INPUT_NAMES)
INPUTS = len(INPUT_NAMES)
_FIRST_LONG_RUN = INPUT_NAMES.index(LONG_RUN_INPUT_NAMES[0])
_FIRST_BAR_INPUT = INPUT_NAMES.index(BAR_INPUT_NAMES[0])
_MARKET_MEMORY = 100
# The statistics of an asset that has just joined say too little.
_SETTLING_BARS = 48
# Nor do those of one that is back from a pause this long, until it has this many returns again.
_PAUSE_BARS, _REJOINING_BARS = 6, 18
_BARS_AWAY, _RETURNS_NEEDED = range(2)


class Detector(NamedTuple):
    """All that is remembered between bars."""

    volatility: Volatility
    spans: SpanSums
    links: LinkSums
    long_run: LongRunMeans
    absence: Ints
    """(assets, 2): bars since the last return, and returns still needed after a pause."""
    market_size: Floats
    """(1,) the usual size of the market's move."""
    bars_seen: Ints
    """(1,)"""


class Readings(NamedTuple):
    """One row per bar."""

    statistics: Floats
    """(bars, assets, inputs), in the order of `INPUT_NAMES`."""
    move: Floats
    """(bars, assets): the latest own move in standard deviations; NaN if the asset is not judged."""
    partners: Ints
    """(bars, assets): the other end of a clear new link, or -1."""
    predicted: Floats
    market: Floats
    """(bars,) the market's move over its usual size."""


def new_detector(assets: int) -> Detector:
    memory = new_volatility(assets), new_span_sums(assets), new_link_sums(assets), new_long_run_means(assets)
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
        residuals = bar_residuals(returns[bar], predictor, detector.volatility)
        last = detector.spans.last.copy()
        add_to_spans(detector.spans, number, residuals, out)
        linked = add_to_links(detector.links, number, residuals.own, predictor.own_links, out)
        follow_long_run(detector.long_run, predictor, out, out[:, _FIRST_LONG_RUN:])
        write_bar_inputs(residuals, last, out[:, SHORTEST_SPAN_GAIN], out[:, _FIRST_BAR_INPUT:])
        for asset in range(assets):
            is_back = _follow_absence(detector.absence[asset], np.isnan(returns[bar, asset]))
            judged = is_back and detector.long_run.bars[asset] > _SETTLING_BARS
            move[bar, asset] = largest_move(detector.spans, number, asset) if judged else np.nan
            partners[bar, asset], predicted[bar, asset] = linked[asset], residuals.predicted_return[asset]
        usual = detector.market_size[0]
        market[bar] = residuals.market / usual
        detector.market_size[0] = max(usual + (1.25 * abs(residuals.market) - usual) / _MARKET_MEMORY, 0.1)
        detector.bars_seen[0] += 1
    return Readings(statistics, move, partners, predicted, market)


@kernel
def _follow_absence(absence: Ints, missing: bool) -> bool:
    """Whether the asset has a return now, and enough of them since its last pause."""
    absence[_BARS_AWAY] = absence[_BARS_AWAY] + 1 if missing else 0
    paused = absence[_BARS_AWAY] >= _PAUSE_BARS
    absence[_RETURNS_NEEDED] = _REJOINING_BARS if paused else max(absence[_RETURNS_NEEDED] - (not missing), 0)
    return not missing and absence[_RETURNS_NEEDED] == 0
