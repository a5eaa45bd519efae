"""Each bar's raw figures, compressed, for the part of the network that reads them in order."""

import numpy as np

from models.alarm.surprise import Surprise
from models.arrays import Floats
from models.compiled import kernel

TRACES = 16


@kernel
def trace_bar(surprise: Surprise, last: Floats, links: Floats, out: Floats) -> None:
    """Write (assets, TRACES). `last` holds the bar before's residual and prediction. A hole is all zeros."""
    for asset, row in enumerate(out):
        residual, prediction = surprise.residual[asset], surprise.prediction[asset]
        own, own_prediction = surprise.own[asset], surprise.own_prediction[asset]
        if np.isnan(residual):
            row[:] = 0.0
            continue
        values = (
            residual,
            prediction,
            residual + prediction,
            residual * prediction,
            residual * surprise.wildness,
            residual * last[asset, 0],
            residual * last[asset, 1],
            own,
            2 * own_prediction,
            2 * own * own_prediction,
        )
        for place, value in enumerate(values):
            row[place] = np.copysign(np.log(1 + abs(value)), value)
        row[10] = np.log(residual**2 + 0.1)
        row[11] = np.log(prediction**2 + 0.3)
        row[12] = np.log((residual**2 + 0.3) / ((residual + prediction / 2) ** 2 + 0.3))
        row[13], row[14], row[15] = np.log(surprise.wildness), links[asset], 1.0
