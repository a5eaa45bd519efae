"""The alerts on record: those raised as news stand for good, those found in history follow the settings."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from services.core.alerts import Alert, incident_id
from services.core.events.feed import FeedDied, FeedRecovered, MonitoringFailed
from services.store.schema import Coverage, Saved
from services.store.store import KEPT_ALERTS

_OUTAGE_EVENTS = (FeedDied, MonitoringFailed, FeedRecovered)


class Record:
    """A watchlist's alerts, in memory. Decides which are news, so that none is told twice."""

    def __init__(self, saved: Saved) -> None:
        self._raised, self._found = saved.raised, saved.found
        self._other_coverage = saved.other_coverage
        self.alerts: tuple[Alert, ...] = ()
        """Oldest first."""
        self._merge()

    def add(self, alerts: Sequence[Alert], still_open: Collection[str]) -> tuple[list[Alert], list[Alert]]:
        """Sort new bars' alerts into news, and finds in a stretch that another watchlist has reported on."""
        if not alerts:
            return [], []
        news = [
            alert
            for alert in alerts
            if not (self.was_news(alert) or _is_covered(alert, self._other_coverage))
        ]
        found = self._unreported([alert for alert in alerts if alert not in news], still_open, ())
        self._extend(news, found)
        return news, found

    def add_notice(self, notice: Alert) -> list[Alert]:
        """Record a notice from the feed, and return it as news unless it has been told already."""
        if isinstance(notice.event, _OUTAGE_EVENTS):
            news = self._outage_news(notice)
        else:
            news = [] if self.was_news(notice) else [notice]
        self._extend(news, [])
        return news

    def replace_found(
        self, alerts: Sequence[Alert], still_open: Collection[str], own: Coverage
    ) -> list[Alert]:
        """Take in a rescoring, and return all that now counts as found."""
        continued = {alert.incident for alert in self._raised} - {None} - {alert.incident for alert in alerts}
        kept = [alert for alert in self._found if alert.incident in continued]
        self._found = []
        self._extend([], [*kept, *self._unreported(alerts, still_open, (own,))])
        return self._found

    def forget_before(self, time_ms: int) -> None:
        if self.alerts and self.alerts[0].time_ms < time_ms:
            self._raised = [alert for alert in self._raised if alert.time_ms >= time_ms]
            self._found = [alert for alert in self._found if alert.time_ms >= time_ms]
            self._merge()

    def was_news(self, alert: Alert) -> bool:
        return alert.key in self._raised_keys

    @property
    def open_outage(self) -> Alert | None:
        """The last that was said of the feed, unless that was its recovery."""
        last = next((each for each in reversed(self._raised) if isinstance(each.event, _OUTAGE_EVENTS)), None)
        return None if last is None or last.event.resolves else last

    def _outage_news(self, notice: Alert) -> list[Alert]:
        """Put the notice in the feed's open incident, which lasts until its recovery, through restarts."""
        if last := self.open_outage:
            return [] if type(last.event) is type(notice.event) else [replace(notice, incident=last.incident)]
        earlier = sum(each.time_ms == notice.time_ms for each in self._raised)
        incident = incident_id(f":feed{earlier or ''}", notice.time_ms)
        return [] if notice.event.resolves else [replace(notice, incident=incident)]

    def _unreported(
        self, alerts: Sequence[Alert], still_open: Collection[str], coverage: Sequence[Coverage]
    ) -> list[Alert]:
        """Drop the alerts of stretches whose news has been told, but for those of open incidents."""
        coverage = (*coverage, *self._other_coverage)
        told = {(alert.incident, alert.kind) for alert in self._raised if alert.incident} if alerts else ()
        openings = {alert.incident: alert for alert in reversed(alerts) if alert.incident}
        return [
            alert
            for alert in alerts
            if (alert.incident, alert.kind) not in told
            and (
                alert.incident in still_open
                or not _is_covered(openings.get(alert.incident or "", alert), coverage)
            )
        ]

    def _extend(self, raised: Sequence[Alert], found: Sequence[Alert]) -> None:
        self._raised = [*self._raised, *raised][-KEPT_ALERTS:]
        self._found = [*self._found, *found][-KEPT_ALERTS:]
        self._merge()

    def _merge(self) -> None:
        self._raised_keys = {alert.key for alert in self._raised}
        # Two watchlists that run side by side can raise the very same alert.
        alerts = dict.fromkeys([*self._found, *self._raised])
        self.alerts = tuple(sorted(alerts, key=lambda alert: alert.time_ms))


def _is_covered(alert: Alert, coverage: Sequence[Coverage]) -> bool:
    return any(
        each.first_ms <= alert.time_ms <= each.last_ms and each.assets.issuperset(alert.assets)
        for each in coverage
    )
