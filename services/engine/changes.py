"""How far prices have moved over a stretch of the history."""

import numpy as np

from models.arrays import Floats
from services.engine.history import History, Standing

_OLDEST_PRICE_BARS = 24


def latest_closes(history: History) -> Floats:
    """(assets,) Each asset's last close, if it is among the newest bars."""
    closes = history.closes[-_OLDEST_PRICE_BARS:][::-1]
    return closes[np.isfinite(closes).argmax(axis=0), np.arange(closes.shape[1])]


def log_changes(history: History, since_ms: int) -> Floats:
    """(assets,) From the close of the bar that holds `since_ms` to the last, on repaired prices.

    NaN across a redenomination.
    """
    history = history[max(history.bar_at(since_ms) + 1 - _OLDEST_PRICE_BARS, 0) :].repaired()
    first = history.bar_at(since_ms) + 1
    renewed = (history.standing[first:] == Standing.NEW_SERIES.value).any(axis=0)
    return np.where(renewed, np.nan, np.log(latest_closes(history) / latest_closes(history[:first])))
