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
    """Each asset's value traded in a trading day, over the last week. NaN where no volume is on record."""
    week = _last_week(prices)
    if week.volumes is None:
        return np.full(len(prices.assets), np.nan)
    traded = week.closes * week.volumes
    return _known_mean(traded) * _bars_a_day(week, np.isfinite(traded))


def daily_funding(prices: Prices) -> Floats:
    """The rate that a long in each asset paid a day, over the last week. NaN where none is on record."""
    return _known_mean(_last_week(prices).funding_per_bar()) * DAY_MS / prices.interval_ms


def _last_week(prices: Prices) -> Prices:
    return prices[prices.times > prices.times[-1] - WEEK_MS]


def _bars_a_day(prices: Prices, known: Mask) -> Floats | float:
    """Each asset's most `known` bars in any 24 hours, since a stock trades in only some of them."""
    if prices.interval_ms >= DAY_MS or np.ptp(prices.times) < DAY_MS:
        return DAY_MS / prices.interval_ms
    so_far = np.pad(known.cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))
    return np.asarray(
        (so_far[np.searchsorted(prices.times, prices.times + DAY_MS)] - so_far[:-1]).max(axis=0)
    )


def _known_mean(table: Floats) -> Floats:
    known = np.isfinite(table).sum(axis=0)
    return np.nansum(table, axis=0) / np.where(known, known, np.nan)
