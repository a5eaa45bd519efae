"""How readily assets trade, and what holding them pays."""

import numpy as np

from models.arrays import Floats, Mask
from services.core.prices import Prices
from services.core.times import DAY_MS, WEEK_MS

_PEG_BAND = 0.005
_MOST_UNCHANGED = 1 / 3


def is_pegged(closes: Floats) -> Mask:
    """For each column of (bars, assets): whether its price is mostly next to 1."""
    return (np.abs(closes - 1) < _PEG_BAND).sum(axis=0) > np.isfinite(closes).sum(axis=0) / 2


def is_coarse(closes: Floats) -> Mask:
    """For each column of (bars, assets): whether many of its closes repeat."""
    return (closes[1:] == closes[:-1]).sum(axis=0) > np.isfinite(closes).sum(axis=0) * _MOST_UNCHANGED


def daily_turnover(prices: Prices) -> Floats:
    """Each asset's value traded a day, over the last week. NaN where no volume is on record."""
    week = _last_week(prices)
    if week.volumes is None:
        return np.full(len(prices.assets), np.nan)
    return _per_day(week.closes * week.volumes, prices.interval_ms)


def daily_funding(prices: Prices) -> Floats:
    """The rate that a long in each asset paid a day, over the last week. NaN where none is on record."""
    return _per_day(_last_week(prices).funding_per_bar(), prices.interval_ms)


def _last_week(prices: Prices) -> Prices:
    return prices[prices.times > prices.times[-1] - WEEK_MS]


def _per_day(table: Floats, interval_ms: int) -> Floats:
    known = np.isfinite(table).sum(axis=0)
    return np.nansum(table, axis=0) / np.where(known, known, np.nan) * DAY_MS / interval_ms
