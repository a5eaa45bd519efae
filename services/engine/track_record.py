"""How often trouble followed the loud alerts on a history."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from models.arrays import row_blocks
from models.outlook.outcomes import HORIZON_BARS, TROUBLE, next_risk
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
    rows = {time_ms: row for row, time_ms in enumerate(history.times.tolist())}
    columns = {asset: column for column, asset in enumerate(history.assets)}
    loud, record = np.zeros(history.risk.shape, np.bool_), TrackRecord()
    for alert in filter(is_loud, alerts):
        if alert.time_ms in rows and alert.asset in columns:
            loud[rows[alert.time_ms], columns[alert.asset]] = True
    bad = bad_closes(history.standing)
    for block in row_blocks(len(history), len(history.assets)):
        # The extra rows have no outcome here, for lack of their next bars, so none is counted twice.
        seen = slice(block.start, block.stop + HORIZON_BARS)
        outcomes = next_risk(np.where(bad[seen], np.nan, history.own_move[seen]), history.usual_move[seen])
        outcomes[np.isnan(history.risk[seen])] = np.nan
        alerted = outcomes[loud[seen]]
        counts = (np.isfinite(alerted), alerted >= TROUBLE, np.isfinite(outcomes), outcomes >= TROUBLE)
        record = record.plus(TrackRecord(*(int(each.sum()) for each in counts)))
    return record
