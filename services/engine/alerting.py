"""Decides what to tell: breaks and market notices within the budget, and how loud each alert is."""

from typing import NamedTuple

import numpy as np

from models.alarm.trigger import Raised, new_trigger, raise_breaks
from models.arrays import Floats, Ints, Mask
from models.outlook.falls import find_falls
from models.outlook.severity import Grades, grade, loud_line, new_grader
from services.core.alerts import Alert, Severity
from services.core.events.market import BadClose
from services.core.settings import Settings
from services.core.times import DAY_MS, HOUR_MS
from services.engine.history import History
from services.engine.incidents import BreakTracker
from services.engine.market import fall_bars, market_notices


class Decisions(NamedTuple):
    """The breaks, their severities and the market's notices in some bars."""

    raised: Raised
    grades: Grades
    notices: list[Alert]


class Alerter:
    """The stage that turns the estimates in a history into alerts."""

    def __init__(self, settings: Settings, assets: int, interval_ms: int) -> None:
        self._break_rate = settings.daily_budget(interval_ms) * interval_ms / DAY_MS
        # Bars under an hour get fewer loud alerts, since their moves cost less by the root of time.
        self._loud_line = loud_line(self._break_rate * min(interval_ms / HOUR_MS, 1.0) ** 0.5, assets)
        self._trigger, self._grader = new_trigger(assets), new_grader(assets)
        self._falls = np.zeros(fall_bars(interval_ms))
        self.memory = self._trigger, self._grader, self._falls
        """Nested tuples of all the arrays that change from bar to bar."""
        self.incidents = BreakTracker()

    def decide(self, history: History, rows: slice) -> Decisions:
        """Which of these rows' assets break, and which are loud."""
        evidence, market, market_return, trouble, jump = (
            table[rows].copy()
            for table in (
                history.evidence,
                history.market,
                history.market_return,
                history.trouble,
                history.jump,
            )
        )
        raised = raise_breaks(self._trigger, self._break_rate, evidence, market)
        grades = grade(self._grader, self._loud_line, trouble, jump, raised.fresh, raised.leaps)
        falls = find_falls(self._falls, market_return)
        return Decisions(raised, grades, market_notices(history, rows.start, raised, falls))

    def follow(self, history: History, rows: slice, neighbours: Floats) -> tuple[list[Alert], Floats, Ints]:
        """The alerts of these rows, and their `History.alarm` and `History.incident`."""
        raised, grades, notices = self.decide(history, rows)
        alerts, incident = self.incidents.follow(history, rows.start, raised, grades, neighbours)
        return notices + alerts, raised.alarm, incident

    def withdraw(self, history: History, row: int, bad: Mask) -> list[Alert]:
        """Say that these assets' closes before `row` were bad, and take back the alerts that they raised."""
        alerts: list[Alert] = []
        bad_ms, time_ms = history.times[row - 1 : row + 1].tolist()
        for asset in np.flatnonzero(bad).tolist():
            name, ratio = history.assets[asset], history.closes[row - 1, asset] / history.closes[row, asset]
            incident = self.incidents.open.get(name)
            # Trouble that was loud before the close stands without it.
            stands = history.incident[row - 2, asset] >= Severity.MAJOR
            withdrawn = incident if incident and incident.latest_ms == bad_ms and not stands else None
            # Whoever was told of the alert must hear that it was wrong.
            severity = min(withdrawn.severity, Severity.MAJOR) if withdrawn else Severity.MINOR
            alerts.append(Alert(time_ms, BadClose(float(ratio), bool(withdrawn)), name, severity, bad_ms))
            if withdrawn:
                alerts.append(self.incidents.end(withdrawn, time_ms, "withdrawn"))
                # Any minor break that was open beside it is then news again.
                self._trigger.broken[asset], self._grader.alert_score[asset] = False, np.nan
        return alerts
