"""The watchlist's and the book's alerts as one list, and by incident."""

from services.core.alerts import Alert
from services.core.incidents import Incident, IncidentMarks, incidents_of


class IncidentList:
    """Sorts and groups only after a change, since the monitor updates it at every step."""

    def __init__(self) -> None:
        self.alerts: tuple[Alert, ...] = ()
        """Oldest first."""
        self.incidents: tuple[Incident, ...] = ()
        self._sources: tuple[tuple[Alert, ...], ...] = ()
        self._grouping: tuple[IncidentMarks, int] | None = None

    def update(
        self, market: tuple[Alert, ...], book: tuple[Alert, ...], marks: IncidentMarks, interval_ms: int
    ) -> None:
        if (market, book) != self._sources:
            self.alerts = tuple(sorted(dict.fromkeys((*market, *book)), key=lambda alert: alert.time_ms))
            self._sources, self._grouping = (market, book), None
        if (marks, interval_ms) != self._grouping:
            self.incidents = incidents_of(self.alerts, marks, interval_ms)
            self._grouping = marks, interval_ms
