"""Each asset's level, slope, timing and spread given the others, over spans of the last bars."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from models.alarm.cusum import CUSUMS, advance_cusums
from models.alarm.residuals import BarResiduals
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
    _ASYMMETRY,
    _LAGGED,
    _LAGGED_SQUARE,
    _AUTOCOVARIANCE,
    _OWN_LOG_SIZE,
    _OLD_LINKS,
    _OLD_LINKS_SQUARE,
    _LOG_DISPERSION,
    _SIGNALS,
) = range(17)


class SpanInput(IntEnum):
    """The statistics of one span. A name that ends in T is a t-statistic."""

    SLOPE_CHANGE = 0
    """The slope of the residual on the prediction."""
    SLOPE_T = 1
    CORRELATION = 2
    """Of the return with its prediction."""
    LOG_RMS = 3
    TAIL_WEIGHT = 4
    """How much of the residual's variance comes from outliers."""
    MEAN_LOG_SQUARE = 5
    DRIFT_T = 6
    AUTOCORRELATION = 7
    LAG_T = 8
    """For a slope on the prediction of the bar before."""
    ASYMMETRY_T = 9
    """For different slopes in rises and falls."""
    LOG_PREDICTED_VARIANCE = 10
    OWN_MEAN_LOG_SQUARE = 11
    OLD_LINKS_T = 12
    """For the own move still following the neighbours' own moves."""
    MEAN_LOG_DISPERSION = 13


PER_SPAN = len(SpanInput)
SPAN_INPUT_NAMES = (
    *(f"{each.name.lower()}_{newest}_to_{oldest}" for newest, oldest in SPANS for each in SpanInput),
    "log_residual_scale",
    "root_residual",
    *(f"cusum_{change.replace(' ', '_')}" for change in CUSUMS),
)
SPAN_INPUTS = len(SPAN_INPUT_NAMES)
_LOG_SCALE, _ROOT_RESIDUAL, _FIRST_CUSUM = range(len(SPANS) * PER_SPAN, len(SPANS) * PER_SPAN + 3)
LAST_RESIDUAL, LAST_PREDICTION = range(2)
_FREEDOM = 5.0
_SCALE_MEMORY = 60
_MOVE_BARS = 6


class SpanSums(NamedTuple):
    """The running sums that the statistics come from."""

    totals: Floats
    """(depth, assets, signals): a ring of running totals, so that a span is one subtraction."""
    cusums: Floats
    scale: Floats
    """(assets,) the residual's size of late."""
    last: Floats
    """(assets, 2): the last bar's damped residual and its prediction."""


def new_span_sums(assets: int) -> SpanSums:
    totals = np.zeros((_DEPTH, assets, _SIGNALS))
    return SpanSums(totals, np.zeros((assets, len(CUSUMS))), np.ones(assets), np.zeros((assets, 2)))


@kernel
def add_to_spans(running: SpanSums, bar: int, residuals: BarResiduals, out: Floats) -> None:
    """Add bar number `bar`, and write the first `SPAN_INPUTS` columns of `out`, one row per asset."""
    now, before = running.totals[bar % _DEPTH], running.totals[(bar - 1) % _DEPTH]
    log_dispersion = np.log(residuals.dispersion)
    for asset in range(len(now)):
        for signal in range(_SIGNALS):
            now[asset, signal] = before[asset, signal]
        residual, scale = residuals.residual[asset], running.scale[asset]
        if np.isnan(residual):
            running.last[asset, LAST_RESIDUAL], running.last[asset, LAST_PREDICTION] = 0.0, 0.0
            for change in range(len(CUSUMS)):
                running.cusums[asset, change] *= 0.9
            residual = 0.0
        else:
            _add_signals(now[asset], running.last[asset], residuals, asset, scale)
            now[asset, _LOG_DISPERSION] += log_dispersion
            advance_cusums(running.cusums[asset], residual / scale, residuals.prediction[asset] / scale)
            running.scale[asset] = max(
                scale + (min(1.25 * abs(residual), 4 * scale) - scale) / _SCALE_MEMORY, 0.1
            )
        out[asset, _LOG_SCALE], out[asset, _ROOT_RESIDUAL] = np.log(scale), np.sqrt(abs(residual) / scale)
        for change in range(len(CUSUMS)):
            out[asset, _FIRST_CUSUM + change] = np.sqrt(running.cusums[asset, change])
    sums = np.empty(_SIGNALS, np.float32)
    for span in range(len(SPANS)):
        newer = running.totals[(bar - SPANS[span, 0]) % _DEPTH]
        older = running.totals[(bar - SPANS[span, 1]) % _DEPTH]
        for asset in range(len(now)):
            for signal in range(_SIGNALS):
                sums[signal] = newer[asset, signal] - older[asset, signal]
            _describe_span(sums, out[asset, span * PER_SPAN :])


@kernel
def largest_move(running: SpanSums, bar: int, asset: int) -> float:
    """The raw residual over the last few bars, in standard deviations. One bar alone counts for half."""
    now, drift = running.totals[bar % _DEPTH, asset, _RAW_DRIFT], running.totals[:, asset, _RAW_DRIFT]
    lately = abs(now - drift[(bar - _MOVE_BARS) % _DEPTH]) / np.sqrt(_MOVE_BARS)
    return max(lately, abs(now - drift[(bar - 1) % _DEPTH]) / 2)


@kernel
def _add_signals(totals: Floats, last: Floats, residuals: BarResiduals, asset: int, scale: float) -> None:
    residual, prediction = residuals.residual[asset], residuals.prediction[asset]
    # Student-t weights: one wild bar cannot pass for a change of slope.
    weight = _FREEDOM / (_FREEDOM + (residual / scale) ** 2 / 2)
    damped = residual * np.sqrt(weight)
    own, own_prediction = residuals.own[asset], residuals.own_prediction[asset]
    totals[_COUNT] += 1
    totals[_DRIFT] += damped
    totals[_RAW_DRIFT] += residual
    totals[_SQUARE] += damped**2
    totals[_RAW_SQUARE] += min(residual**2, 1e4)
    totals[_LOG_SIZE] += np.log(residual**2 + 0.1)
    totals[_SLOPE] += weight * residual * prediction
    totals[_PREDICTED_SQUARE] += weight * prediction**2
    totals[_ASYMMETRY] += weight * residual * abs(prediction)
    totals[_LAGGED] += weight * residual * last[LAST_PREDICTION]
    totals[_LAGGED_SQUARE] += weight * last[LAST_PREDICTION] ** 2
    totals[_AUTOCOVARIANCE] += damped * last[LAST_RESIDUAL]
    totals[_OWN_LOG_SIZE] += np.log(own**2 + 0.15)
    totals[_OLD_LINKS] += weight * (own - own_prediction / 2) * own_prediction
    totals[_OLD_LINKS_SQUARE] += weight * own_prediction**2
    last[LAST_RESIDUAL], last[LAST_PREDICTION] = damped, prediction


@kernel
def _describe_span(sums: Floats, out: Floats) -> None:
    """Write a span's statistics, each drawn towards "no change" by about one bar, so a span may be empty."""
    count = sums[_COUNT] + 1
    square, predicted_square = sums[_SQUARE] + 0.5, sums[_PREDICTED_SQUARE] + 1
    size, actual_square = np.sqrt(square / count), square + 2 * sums[_SLOPE] + predicted_square
    per_error = 1 / (size * np.sqrt(predicted_square))
    out[SpanInput.SLOPE_CHANGE] = min(max(sums[_SLOPE] / predicted_square, -3.0), 3.0)
    out[SpanInput.SLOPE_T] = sums[_SLOPE] * per_error
    out[SpanInput.CORRELATION] = (sums[_SLOPE] + predicted_square) / np.sqrt(actual_square * predicted_square)
    out[SpanInput.LOG_RMS] = np.log(size)
    out[SpanInput.TAIL_WEIGHT] = np.log((sums[_RAW_SQUARE] + 0.5) / square)
    out[SpanInput.MEAN_LOG_SQUARE] = sums[_LOG_SIZE] / count
    out[SpanInput.DRIFT_T] = sums[_DRIFT] / np.sqrt(square)
    out[SpanInput.AUTOCORRELATION] = sums[_AUTOCOVARIANCE] / square
    out[SpanInput.LAG_T] = sums[_LAGGED] / (size * np.sqrt(sums[_LAGGED_SQUARE] + 1))
    out[SpanInput.ASYMMETRY_T] = sums[_ASYMMETRY] * per_error
    out[SpanInput.LOG_PREDICTED_VARIANCE] = np.log(predicted_square / count)
    out[SpanInput.OWN_MEAN_LOG_SQUARE] = sums[_OWN_LOG_SIZE] / count
    out[SpanInput.OLD_LINKS_T] = sums[_OLD_LINKS] / (size * np.sqrt(sums[_OLD_LINKS_SQUARE] + 0.1))
    out[SpanInput.MEAN_LOG_DISPERSION] = sums[_LOG_DISPERSION] / count
