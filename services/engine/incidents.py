"""One incident for each asset in trouble: a break or a risk opens it, and it ends when both have passed."""

from dataclasses import replace
from typing import Literal

import numpy as np

from models.alarm.trigger import Raised
from models.arrays import Floats, Ints
from models.outlook.outcomes import HORIZON_BARS
from models.outlook.severity import Grades
from services.core.alerts import Alert, Severity, incident_id
from services.core.events.market import Break, BreakEnded, Outlook, RiskRaised
from services.core.times import DAY_MS
from services.engine.history import History
from services.engine.snapshot import OpenBreak
from services.engine.symptoms import CLEAR_STRENGTH, EARLIER_BARS, LONGEST_SPAN, diagnose, has_recovered

_REVIEW_EVERY = 12
# A change that costs nothing is the new normal after this many bars, or this long if that is sooner.
NEW_NORMAL_BARS, _NEW_NORMAL_MS = 240, 30 * DAY_MS
LOOK_BACK_BARS = NEW_NORMAL_BARS + _REVIEW_EVERY + LONGEST_SPAN + EARLIER_BARS

_Outcome = Literal["recovered", "calmed", "new_normal", "no_prices", "withdrawn"]


class BreakTracker:
    """The stage that turns graded breaks and risks into alerts, and follows their incidents."""

    def __init__(self) -> None:
        self.open: dict[str, OpenBreak] = {}

    def follow(
        self, history: History, first: int, raised: Raised, grades: Grades, weights: Floats
    ) -> tuple[list[Alert], Ints]:
        """The alerts of the rows from `first` on, and their `History.incident`."""
        alerts: list[Alert] = []
        severities, eventful = np.zeros_like(grades.severity), grades.severity.max(axis=1).tolist()
        for bar, row in enumerate(range(first, first + len(eventful))):
            for asset in np.flatnonzero(grades.severity[bar]).tolist() if eventful[bar] else ():
                is_break = raised.fresh[bar, asset] or raised.leaps[bar, asset]
                severity = Severity(grades.severity[bar, asset])
                alerts.append(self._raise(history, row, asset, severity, is_break, weights[asset]))
            for incident in tuple(self.open.values()):
                asset = history.assets.index(incident.asset)
                costly, calmed = grades.costly[bar, asset], raised.calmed[bar, asset]
                if outcome := _outcome(history, row, asset, incident, costly, calmed, weights[asset]):
                    alerts.append(self.end(incident, int(history.times[row]), outcome))
                else:
                    severities[bar, asset] = incident.severity
        return alerts, severities

    def _raise(
        self, history: History, row: int, asset: int, severity: Severity, is_break: bool, weights: Floats
    ) -> Alert:
        name, time_ms = history.assets[asset], int(history.times[row])
        found = diagnose(history, row, asset, weights, loud=severity >= Severity.MAJOR)
        incident = self.open.get(name) or OpenBreak(
            incident_id(name, time_ms), name, time_ms, time_ms, found.since_ms, severity
        )
        self.open[name] = replace(incident, latest_ms=time_ms, severity=severity, since_ms=found.since_ms)
        event = (Break if is_break else RiskRaised)(
            found.bars,
            found.symptoms,
            found.strength >= CLEAR_STRENGTH,
            found.earlier_bars,
            outlook_at(history, row, asset),
        )
        return Alert(time_ms, event, name, severity, found.since_ms, incident.id, found.neighbours)

    def end(self, incident: OpenBreak, time_ms: int, outcome: _Outcome) -> Alert:
        """Close an incident, and return the alert that says so."""
        del self.open[incident.asset]
        event = BreakEnded(outcome, time_ms - incident.opened_ms)
        return Alert(time_ms, event, incident.asset, incident=incident.id)


def _outcome(
    history: History, row: int, asset: int, incident: OpenBreak, costly: bool, calmed: bool, weights: Floats
) -> _Outcome | None:
    """How the incident ends in this bar, if it does."""
    loud, is_review = incident.severity >= Severity.MAJOR, history.number[row] % _REVIEW_EVERY == 0
    if loud and not costly:
        return "calmed"
    if not is_review or (np.isfinite(history.risk[row, asset]) if loud else not calmed):
        return None
    onset = history.bar_at(incident.since_ms)
    recovered = has_recovered(history, row, asset, weights, onset)
    if recovered and not loud:
        return "recovered"
    if row - onset < NEW_NORMAL_BARS and history.times[row] - incident.since_ms < _NEW_NORMAL_MS:
        return None
    return "no_prices" if recovered is None else None if loud else "new_normal"


def outlook_at(history: History, row: int, asset: int) -> Outlook | None:
    """The asset's forecast at one bar, if it has one."""
    if np.isnan(history.risk[row, asset]):
        return None
    horizon_ms = HORIZON_BARS * history.interval_ms
    unbroken = history.times[row] - history.times[max(row - HORIZON_BARS, 0)] == horizon_ms
    return Outlook(
        times_usual=float(history.risk[row, asset]),
        usual=float(history.usual_move[row, asset]),
        range=float(history.risk_range[row, asset]),
        bars=HORIZON_BARS,
        horizon_ms=horizon_ms if unbroken else None,
    )
