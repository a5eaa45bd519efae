"""Notices about the whole market: a shock in one bar, a fall within a day, or many breaks together."""

from bisect import bisect

import numpy as np

from models.alarm.trigger import MarketNotice, Raised
from models.arrays import Ints
from models.median import row_medians
from services.core.alerts import Alert, Severity, incident_id
from services.core.events.market import ManyBreaks, MarketFall, MarketShock
from services.core.times import DAY_MS
from services.engine.history import History
from services.engine.symptoms import EARLIER_BARS

_LONGEST_FALL_BARS = 1_440
# Log returns of the typical asset from which a notice is major, and critical.
_SEVERE_MOVES = (0.02, 0.2)


def fall_bars(interval_ms: int) -> int:
    """The window in which a fall is looked for: a day."""
    return min(max(DAY_MS // interval_ms, 1), _LONGEST_FALL_BARS)


def market_notices(history: History, first: int, raised: Raised, falls: Ints) -> list[Alert]:
    """At most one for each row from `first` on. `falls` holds the length of each fall to be told."""
    notices = []
    for bar in np.flatnonzero(raised.notices | falls).tolist():
        row, since_ms = first + bar, None
        names: tuple[str, ...] = ()
        event: MarketShock | MarketFall | ManyBreaks
        if falls[bar]:
            start = max(row - int(falls[bar]), 0)
            move, since_ms = _typical_move(history, start, row), int(history.times[start + 1])
            event = MarketFall(move, row - start)
        elif raised.notices[bar] == MarketNotice.SHOCK:
            closes = history[max(row - EARLIER_BARS - 1, 0) : row + 1].repaired().closes
            *earlier, move = row_medians(np.diff(np.log(closes), axis=0)).tolist()
            event = MarketShock(move, abs(move) / float(np.sqrt(np.mean(np.square(earlier))) or np.inf))
        else:
            move, event = 0.0, ManyBreaks()
            names = tuple(history.assets[asset] for asset in np.flatnonzero(raised.crowd[bar]))
        time_ms = int(history.times[row])
        severity = Severity(Severity.MINOR + bisect(_SEVERE_MOVES, abs(move)))
        incident = incident_id(":market", time_ms)
        notices.append(Alert(time_ms, event, None, severity, since_ms, incident, names))
    return notices


def _typical_move(history: History, start: int, end: int) -> float:
    """The median log return between two rows' closes."""
    closes = history[start : end + 1].repaired().closes
    return float(row_medians(np.log(closes[-1:] / closes[:1]))[0])
