"""One break is one incident: it opens, may escalate, and resolves or becomes the new normal."""

from dataclasses import replace

import numpy as np

from models.alarm.diagnosis import Period, diagnose
from models.alarm.trigger import Raised
from models.arrays import Floats, Ints, Mask
from services.core.alerts import Alert, Severity, incident_id
from services.core.events.market import BreakEnded, ManyBreaks, MarketShock
from services.engine.history import History
from services.engine.snapshot import OpenBreak
from services.engine.symptoms import break_event

_USUAL_BARS = 168
_ONSET_BARS = 36
_REVIEW_EVERY, _REVIEW_BARS = 12, 24
# Findings weaker than this are within what calm assets show.
_IN_LINE_STRENGTH = 4.5
NEW_NORMAL_BARS = 240
LOOK_BACK_BARS = NEW_NORMAL_BARS + _REVIEW_EVERY + _ONSET_BARS + _USUAL_BARS


class BreakTracker:
    def __init__(self) -> None:
        self.open: dict[str, OpenBreak] = {}

    def follow(
        self, history: History, first: int, raised: Raised, weights: Floats
    ) -> tuple[list[Alert], Ints]:
        """The alerts of the rows from `first` on, and their `History.incident`."""
        severities = np.zeros(raised.levels.shape, np.int8)
        alerts: list[Alert] = []
        eventful = raised.levels.max(axis=1).tolist()
        for bar, row in enumerate(range(first, first + len(eventful))):
            if raised.market[bar]:
                alerts.append(_market_notice(history, row, Severity(raised.market[bar]), raised.crowd[bar]))
            for asset in np.flatnonzero(raised.levels[bar]).tolist() if eventful[bar] else ():
                alerts.append(
                    self._raise(history, row, asset, Severity(raised.levels[bar, asset]), weights[asset])
                )
            for incident in tuple(self.open.values()):
                asset = history.assets.index(incident.asset)
                if history.number[row] % _REVIEW_EVERY == 0 and raised.calmed[bar, asset]:
                    alerts += self._review(history, row, asset, incident)
                if incident.asset in self.open:
                    severities[bar, asset] = incident.severity
        return alerts, severities

    def _raise(self, history: History, row: int, asset: int, severity: Severity, weights: Floats) -> Alert:
        name, time_ms = history.assets[asset], int(history.times[row])
        onset = row + 1 - _ONSET_BARS
        span, findings = diagnose(
            _period(history, onset, _USUAL_BARS), _period(history, row + 1, _ONSET_BARS), asset
        )
        since_ms = int(history.times[row + 1 - span])
        strongest = np.argsort(-np.abs(weights), kind="stable")[:3]
        neighbours = tuple(history.assets[other] for other in strongest if weights[other] != 0)
        incident = self.open.get(name) or OpenBreak(
            incident_id(name, time_ms), name, time_ms, since_ms, severity
        )
        self.open[name] = replace(incident, severity=max(severity, incident.severity))
        event = break_event(span, findings, history.assets)
        return Alert(time_ms, event, name, severity, since_ms, incident.id, neighbours)

    def _review(self, history: History, row: int, asset: int, incident: OpenBreak) -> list[Alert]:
        time_ms, onset = int(history.times[row]), history.bar_at(incident.since_ms)
        lasted_ms = time_ms - incident.since_ms
        lately = _period(history, row + 1, _REVIEW_BARS)
        judged = np.isfinite(lately.returns[:, asset] - lately.predicted[:, asset]).sum() >= _REVIEW_BARS / 3
        _, findings = diagnose(_period(history, onset, _USUAL_BARS), lately, asset, whole=True)
        if judged and max(finding.strength for finding in findings) < _IN_LINE_STRENGTH:
            event = BreakEnded("recovered", lasted_ms)
        elif row - onset < NEW_NORMAL_BARS:
            return []
        else:
            event = BreakEnded("new_normal" if judged else "no_prices", lasted_ms)
        del self.open[incident.asset]
        return [Alert(time_ms, event, incident.asset, incident=incident.id)]


def _period(history: History, end: int, bars: int) -> Period:
    rows = slice(max(end - bars, 0), max(end, 1))
    return Period(history.returns[rows].astype(np.float64), history.predicted[rows].astype(np.float64))


def _market_notice(history: History, row: int, severity: Severity, crowd: Mask) -> Alert:
    names = tuple(history.assets[asset] for asset in np.flatnonzero(crowd))
    time_ms = int(history.times[row])
    event: ManyBreaks | MarketShock = ManyBreaks()
    if not names:
        event = MarketShock(float(np.nanmedian(history.returns[row])), abs(float(history.market[row])))
    return Alert(time_ms, event, None, severity, incident=incident_id(":market", time_ms), related=names)
