"""Long-run means of each asset's statistics: some coins stray every week, and others never do."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from models.alarm.links import STRONGEST_LINK
from models.alarm.predictor import Predictor
from models.alarm.spans import PER_SPAN, SPAN_INPUT_NAMES, SpanInput
from models.arrays import Floats
from models.compiled import kernel

# The means are taken over the span before the newest, so that a break does not excuse itself.
_LEARNED, _EARLIER = 4 * PER_SPAN, 5 * PER_SPAN
_SQUARED = _LEARNED + np.array([SpanInput.SLOPE_T, SpanInput.DRIFT_T, SpanInput.OLD_LINKS_T])
_SIZE = int(SpanInput.MEAN_LOG_SQUARE)
_AVERAGED = np.append(
    _LEARNED + np.array([SpanInput.TAIL_WEIGHT, SpanInput.AUTOCORRELATION, SpanInput.LAG_T, _SIZE]),
    STRONGEST_LINK,
)
_SQUARES = len(_SQUARED) + 1
_MEANS = _SQUARES + len(_AVERAGED)
_MEMORY = 400
_LARGEST_SQUARE = 16.0


class FitInput(IntEnum):
    """What the predictor's fit says about an asset. These follow the means."""

    LOG_PREDICTION_ERROR = _MEANS
    LOG_OWN_SIZE = _MEANS + 1
    BETA = _MEANS + 2
    RELATIVE_LOG_VOLATILITY = _MEANS + 3
    WATCHLIST_SIZE = _MEANS + 4
    LOG_AGE = _MEANS + 5


LONG_RUN_INPUT_NAMES = (
    *(f"long_run_square_{SPAN_INPUT_NAMES[place]}" for place in _SQUARED),
    "long_run_square_size_change",
    *(f"long_run_{SPAN_INPUT_NAMES[place]}" for place in _AVERAGED[:-1]),
    "long_run_strongest_link",
    *(each.name.lower() for each in FitInput),
)


class LongRunMeans(NamedTuple):
    means: Floats
    """(assets, means)"""
    bars: Floats
    """(assets,) since the asset joined."""


def new_long_run_means(assets: int) -> LongRunMeans:
    return LongRunMeans(np.zeros((assets, _MEANS)), np.zeros(assets))


@kernel
def follow_long_run(long_run: LongRunMeans, predictor: Predictor, inputs: Floats, out: Floats) -> None:
    """Add a bar's span and link `inputs` to the means, and write `LONG_RUN_INPUT_NAMES` to `out`."""
    members, log_sizes, values = 0, 0.0, np.empty(_MEANS)
    for size in predictor.size:
        members += size > 0
        log_sizes += np.log(size) if size > 0 else 0.0
    for asset, size in enumerate(predictor.size):
        long_run.bars[asset] = long_run.bars[asset] + 1 if size > 0 else 0
        row, age = inputs[asset], min(long_run.bars[asset] + 1, _MEMORY)
        for column, place in enumerate(_SQUARED):
            values[column] = min(row[place] ** 2, _LARGEST_SQUARE)
        values[_SQUARES - 1] = (row[_LEARNED + _SIZE] - row[_EARLIER + _SIZE]) ** 2
        for column, place in enumerate(_AVERAGED):
            values[_SQUARES + column] = row[place]
        for column in range(_MEANS):
            mean = long_run.means[asset, column]
            long_run.means[asset, column] += (values[column] - mean) / age
            out[asset, column] = np.log(mean + 0.05) if column < _SQUARES else mean
        out[asset, FitInput.LOG_PREDICTION_ERROR] = np.log(predictor.miss[asset])
        out[asset, FitInput.LOG_OWN_SIZE] = np.log(predictor.spread[asset])
        out[asset, FitInput.BETA] = predictor.beta[asset]
        out[asset, FitInput.RELATIVE_LOG_VOLATILITY] = np.log(size) - log_sizes / members if size > 0 else 0.0
        out[asset, FitInput.WATCHLIST_SIZE] = np.sqrt(np.log(min(members, 100)))
        out[asset, FitInput.LOG_AGE] = np.log(age)
