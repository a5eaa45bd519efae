"""The forecast of each asset's own risk over the next 24 bars."""

from functools import cache

import numpy as np

from models.arrays import Floats, Mask
from models.outlook.forecast import Forecast, ForecastWeights, forecast
from models.outlook.inputs import INPUT_NAMES, forecast_inputs, new_moving_averages
from models.outlook.own_moves import OwnMoves
from services.core.times import DAY_MS
from services.engine.fitted import read_weights

# An own move of this many times usual is loud by itself. Within a day, such moves are far more common.
_LOUD_JUMP, _LOUD_DAILY_JUMP = 13.0, 8.0


def weights_file(interval_ms: int) -> str:
    """Daily bars have their own weights: a jump is followed by far less in a stock than in a coin."""
    return "risk_weights_daily.json" if interval_ms >= DAY_MS else "risk_weights.json"


@cache
def forecast_weights(name: str) -> ForecastWeights:
    return ForecastWeights(**read_weights(name, INPUT_NAMES))


class Forecaster:
    """The stage that forecasts each asset's own risk over the next 24 bars."""

    def __init__(self, assets: int, interval_ms: int) -> None:
        self.averages = new_moving_averages(assets)
        self._weights = forecast_weights(weights_file(interval_ms))
        self._loud_jump = _LOUD_DAILY_JUMP if interval_ms >= DAY_MS else _LOUD_JUMP

    def forecast(self, moves: OwnMoves, predicted: Floats, evidence: Floats, members: Mask) -> Forecast:
        """For some bars, with NaN for the assets that are not among their `members`."""
        inputs = forecast_inputs(self.averages, moves, predicted, evidence)
        inputs[~members] = np.nan
        return forecast(self._weights, inputs, moves.own, moves.usual, self._loud_jump)
