"""How often trouble followed the loud alerts on a history."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from models.outlook.outcomes import TROUBLE, next_risk
from services.core.alerts import Alert, Kind, Severity
from services.engine.history import History, bad_closes


class TrackRecord(NamedTuple):
    """Counts of loud alerts, and of all assets' bars, whose next 24 bars are known."""

    alerts: int = 0
    alerts_followed: int = 0
    bars: int = 0
    bars_followed: int = 0

    def plus(self, other: "TrackRecord") -> "TrackRecord":
        return TrackRecord(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))


def is_loud(alert: Alert) -> bool:
    """Whether it says that hedges on one asset are expected to fail."""
    return alert.kind in (Kind.BREAK, Kind.RISK) and alert.severity >= Severity.MAJOR


def track_record(history: History, alerts: Iterable[Alert]) -> TrackRecord:
    """How often trouble followed the loud `alerts` that fall within `history`, and any bar."""
    outcomes = next_risk(np.where(bad_closes(history.standing), np.nan, history.own_move), history.usual_move)
    outcomes[np.isnan(history.risk)] = np.nan
    rows = {time_ms: row for row, time_ms in enumerate(history.times.tolist())}
    columns = {asset: column for column, asset in enumerate(history.assets)}
    places = {
        (rows[alert.time_ms], columns[alert.asset])
        for alert in alerts
        if alert.time_ms in rows and alert.asset in columns and is_loud(alert)
    }
    alerted = np.array([outcomes[place] for place in places])
    counts = (np.isfinite(alerted), alerted >= TROUBLE, np.isfinite(outcomes), outcomes >= TROUBLE)
    return TrackRecord(*(int(each.sum()) for each in counts))
