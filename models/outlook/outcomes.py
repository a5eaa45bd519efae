"""What is forecast, measured after the fact."""

import numpy as np

from models.arrays import Floats

HORIZON_BARS = 24
TROUBLE = 1.5
"""Own moves of this many times usual, over the horizon, count as trouble."""


def next_risk(own: Floats, usual: Floats) -> Floats:
    """(bars, assets): what `risk` came to. NaN where the next 24 bars are not all in, or mostly holes."""
    return np.sqrt(next_mean(np.square(own))) / usual


def next_mean(values: Floats) -> Floats:
    """(bars, assets): the mean of the next 24 rows. NaN at the end, and with over a quarter missing."""
    known = ~np.isnan(values)
    totals, counts = np.cumsum(np.where(known, values, 0), axis=0, dtype=np.float64), np.cumsum(known, axis=0)
    total, count = (each[HORIZON_BARS:] - each[:-HORIZON_BARS] for each in (totals, counts))
    means = np.full(values.shape, np.nan)
    np.divide(total, count, out=means[:-HORIZON_BARS], where=count >= 0.75 * HORIZON_BARS)
    return means
