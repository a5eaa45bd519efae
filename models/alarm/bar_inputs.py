"""Each bar's raw figures, compressed, for the recurrent part of the network, which reads them in order."""

from enum import IntEnum

import numpy as np

from models.alarm.residuals import BarResiduals
from models.alarm.spans import LAST_PREDICTION, LAST_RESIDUAL
from models.arrays import Floats
from models.compiled import kernel


class BarInput(IntEnum):
    """The figures of one bar. Those before `LOG_SQUARE` are signed logarithms."""

    RESIDUAL = 0
    PREDICTION = 1
    RETURN = 2
    RESIDUAL_BY_PREDICTION = 3
    UNSCALED_RESIDUAL = 4
    RESIDUAL_BY_LAST_RESIDUAL = 5
    RESIDUAL_BY_LAST_PREDICTION = 6
    OWN_MOVE = 7
    OWN_PREDICTION = 8
    OWN_MOVE_BY_PREDICTION = 9
    LOG_SQUARE = 10
    LOG_PREDICTED_SQUARE = 11
    HALF_SLOPE_FIT = 12
    """How much better half of the prediction would have fitted."""
    LOG_DISPERSION = 13
    LINK_GAIN = 14
    PRESENT = 15


BAR_INPUT_NAMES = tuple(f"bar_{each.name.lower()}" for each in BarInput)
BAR_INPUTS = len(BarInput)
_SIGNED = int(BarInput.LOG_SQUARE)


@kernel
def write_bar_inputs(residuals: BarResiduals, last: Floats, link_gains: Floats, out: Floats) -> None:
    """Write (assets, BAR_INPUTS), all zeros in a hole. `last` has the last bar's residual and prediction."""
    values = np.empty(_SIGNED)
    for asset, row in enumerate(out):
        residual, prediction = residuals.residual[asset], residuals.prediction[asset]
        own, own_prediction = residuals.own[asset], residuals.own_prediction[asset]
        if np.isnan(residual):
            row[:] = 0.0
            continue
        values[BarInput.RESIDUAL] = residual
        values[BarInput.PREDICTION] = prediction
        values[BarInput.RETURN] = residual + prediction
        values[BarInput.RESIDUAL_BY_PREDICTION] = residual * prediction
        values[BarInput.UNSCALED_RESIDUAL] = residual * residuals.dispersion
        values[BarInput.RESIDUAL_BY_LAST_RESIDUAL] = residual * last[asset, LAST_RESIDUAL]
        values[BarInput.RESIDUAL_BY_LAST_PREDICTION] = residual * last[asset, LAST_PREDICTION]
        values[BarInput.OWN_MOVE] = own
        values[BarInput.OWN_PREDICTION] = 2 * own_prediction
        values[BarInput.OWN_MOVE_BY_PREDICTION] = 2 * own * own_prediction
        for place, value in enumerate(values):
            row[place] = np.copysign(np.log(1 + abs(value)), value)
        row[BarInput.LOG_SQUARE] = np.log(residual**2 + 0.1)
        row[BarInput.LOG_PREDICTED_SQUARE] = np.log(prediction**2 + 0.3)
        row[BarInput.HALF_SLOPE_FIT] = np.log((residual**2 + 0.3) / ((residual + prediction / 2) ** 2 + 0.3))
        row[BarInput.LOG_DISPERSION] = np.log(residuals.dispersion)
        row[BarInput.LINK_GAIN] = link_gains[asset]
        row[BarInput.PRESENT] = 1.0
