"""Each asset's level, slope, timing and spread given the others, over spans of the last bars."""

from typing import NamedTuple

import numpy as np

from models.alarm.cusum import CUSUMS, advance_cusums
from models.alarm.surprise import Surprise
from models.arrays import Floats
from models.compiled import kernel

# (newest, oldest) bars back. The last two are what the first four are compared with.
SPANS = np.array([(0, 6), (0, 12), (0, 18), (0, 24), (24, 48), (48, 144)])
_DEPTH = int(SPANS.max()) + 1
(
    _COUNT,
    _DRIFT,
    _RAW_DRIFT,
    _SQUARE,
    _RAW_SQUARE,
    _LOG_SIZE,
    _SLOPE,
    _PREDICTED_SQUARE,
    _LOPSIDED,
    _LAGGED,
    _LAGGED_SQUARE,
    _ECHO,
    _OWN_LOG_SIZE,
    _OLD_LINKS,
    _OLD_LINKS_SQUARE,
    _LOG_WILDNESS,
    _SIGNALS,
) = range(17)
PER_SPAN = 14
# Places within a span's statistics.
SLOPE_T, BURSTS, SIZE, DRIFT_T, ECHO, LAG_T, OWN_SIZE, OLD_LINKS_T = 1, 4, 5, 6, 7, 8, 11, 12
STATISTICS = len(SPANS) * PER_SPAN + len(CUSUMS) + 2
_FREEDOM = 5.0
_SCALE_MEMORY = 60
_MOVE_BARS = 6


class Tally(NamedTuple):
    totals: Floats
    """(depth, assets, signals): a ring of running totals, so that a span is one subtraction."""
    cusums: Floats
    scale: Floats
    """(assets,) the residual's size of late."""
    last: Floats
    """(assets, 2): the last bar's tamed residual and its prediction."""


def new_tally(assets: int) -> Tally:
    totals = np.zeros((_DEPTH, assets, _SIGNALS))
    return Tally(totals, np.zeros((assets, len(CUSUMS))), np.ones(assets), np.zeros((assets, 2)))


@kernel
def tally_bar(tally: Tally, bar: int, surprise: Surprise, out: Floats) -> None:
    """Add bar number `bar`, and write the first `STATISTICS` columns of `out`, one row per asset."""
    now, before = tally.totals[bar % _DEPTH], tally.totals[(bar - 1) % _DEPTH]
    log_wildness = np.log(surprise.wildness)
    for asset in range(len(now)):
        for signal in range(_SIGNALS):
            now[asset, signal] = before[asset, signal]
        residual, scale = surprise.residual[asset], tally.scale[asset]
        if np.isnan(residual):
            tally.last[asset, 0], tally.last[asset, 1] = 0.0, 0.0
            for change in range(len(CUSUMS)):
                tally.cusums[asset, change] *= 0.9
            residual = 0.0
        else:
            _add_signals(now[asset], tally.last[asset], surprise, asset, scale)
            now[asset, _LOG_WILDNESS] += log_wildness
            advance_cusums(tally.cusums[asset], residual / scale, surprise.prediction[asset] / scale)
            tally.scale[asset] = max(
                scale + (min(1.25 * abs(residual), 4 * scale) - scale) / _SCALE_MEMORY, 0.1
            )
        first = len(SPANS) * PER_SPAN
        out[asset, first], out[asset, first + 1] = np.log(scale), np.sqrt(abs(residual) / scale)
        for change in range(len(CUSUMS)):
            out[asset, first + 2 + change] = np.sqrt(tally.cusums[asset, change])
    sums = np.empty(_SIGNALS, np.float32)
    for span in range(len(SPANS)):
        newer, older = (
            tally.totals[(bar - SPANS[span, 0]) % _DEPTH],
            tally.totals[(bar - SPANS[span, 1]) % _DEPTH],
        )
        for asset in range(len(now)):
            for signal in range(_SIGNALS):
                sums[signal] = newer[asset, signal] - older[asset, signal]
            _describe_span(sums, out[asset, span * PER_SPAN :])


@kernel
def largest_move(tally: Tally, bar: int, asset: int) -> float:
    """The untamed residual over the last few bars, in standard deviations. One bar alone counts for half."""
    now, drift = tally.totals[bar % _DEPTH, asset, _RAW_DRIFT], tally.totals[:, asset, _RAW_DRIFT]
    lately = abs(now - drift[(bar - _MOVE_BARS) % _DEPTH]) / np.sqrt(_MOVE_BARS)
    return max(lately, abs(now - drift[(bar - 1) % _DEPTH]) / 2)


@kernel
def _add_signals(totals: Floats, last: Floats, surprise: Surprise, asset: int, scale: float) -> None:
    residual, prediction = surprise.residual[asset], surprise.prediction[asset]
    # Student-t weights: one wild bar cannot pass for a change of slope.
    weight = _FREEDOM / (_FREEDOM + (residual / scale) ** 2 / 2)
    tamed = residual * np.sqrt(weight)
    own, own_prediction = surprise.own[asset], surprise.own_prediction[asset]
    totals[_COUNT] += 1
    totals[_DRIFT] += tamed
    totals[_RAW_DRIFT] += residual
    totals[_SQUARE] += tamed**2
    totals[_RAW_SQUARE] += min(residual**2, 1e4)
    totals[_LOG_SIZE] += np.log(residual**2 + 0.1)
    totals[_SLOPE] += weight * residual * prediction
    totals[_PREDICTED_SQUARE] += weight * prediction**2
    totals[_LOPSIDED] += weight * residual * abs(prediction)
    totals[_LAGGED] += weight * residual * last[1]
    totals[_LAGGED_SQUARE] += weight * last[1] ** 2
    totals[_ECHO] += tamed * last[0]
    totals[_OWN_LOG_SIZE] += np.log(own**2 + 0.15)
    totals[_OLD_LINKS] += weight * (own - own_prediction / 2) * own_prediction
    totals[_OLD_LINKS_SQUARE] += weight * own_prediction**2
    last[0], last[1] = tamed, prediction


@kernel
def _describe_span(sums: Floats, out: Floats) -> None:
    """Each statistic is drawn towards "no change" by about one bar's worth, so empty spans are harmless."""
    count = sums[_COUNT] + 1
    square, predicted_square = sums[_SQUARE] + 0.5, sums[_PREDICTED_SQUARE] + 1
    size, actual_square = np.sqrt(square / count), square + 2 * sums[_SLOPE] + predicted_square
    per_error = 1 / (size * np.sqrt(predicted_square))
    out[0] = min(max(sums[_SLOPE] / predicted_square, -3.0), 3.0)
    out[SLOPE_T] = sums[_SLOPE] * per_error
    out[2] = (sums[_SLOPE] + predicted_square) / np.sqrt(actual_square * predicted_square)
    out[3] = np.log(size)
    out[BURSTS] = np.log((sums[_RAW_SQUARE] + 0.5) / square)
    out[SIZE] = sums[_LOG_SIZE] / count
    out[DRIFT_T] = sums[_DRIFT] / np.sqrt(square)
    out[ECHO] = sums[_ECHO] / square
    out[LAG_T] = sums[_LAGGED] / (size * np.sqrt(sums[_LAGGED_SQUARE] + 1))
    out[9] = sums[_LOPSIDED] * per_error
    out[10] = np.log(predicted_square / count)
    out[OWN_SIZE] = sums[_OWN_LOG_SIZE] / count
    out[OLD_LINKS_T] = sums[_OLD_LINKS] / (size * np.sqrt(sums[_OLD_LINKS_SQUARE] + 0.1))
    out[13] = sums[_LOG_WILDNESS] / count
