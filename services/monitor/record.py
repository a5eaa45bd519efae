"""The alerts on record: those raised as news stand for good, those found in history follow the settings."""

from collections.abc import Collection, Sequence

from services.core.alerts import Alert, Kind
from services.store.schema import Saved, Watch
from services.store.store import KEPT_ALERTS


class Record:
    def __init__(self, saved: Saved) -> None:
        self._raised, self._found = saved.raised, saved.found
        self._other_watches = saved.other_watches
        self.alerts: tuple[Alert, ...] = ()
        """Oldest first."""
        self._merge()

    def add(self, alerts: Sequence[Alert], still_open: Collection[str]) -> tuple[list[Alert], list[Alert]]:
        """Sort new bars' alerts into news, and finds in a stretch that another watchlist has reported on."""
        if not alerts:
            return [], []
        told = set(self._raised)  # A position that was out of sight for a while is followed from its entry.
        news = [alert for alert in alerts if alert not in told and not _watched(alert, self._other_watches)]
        found = self._unreported([alert for alert in alerts if alert not in news], still_open, ())
        self._extend(news, found)
        return news, found

    def add_notice(self, notice: Alert) -> list[Alert]:
        """Returns it as news, unless a restarted feed is only saying it again."""
        news = [] if notice in self._raised else [notice]
        self._extend(news, [])
        return news

    def replace_found(self, alerts: Sequence[Alert], still_open: Collection[str], own: Watch) -> list[Alert]:
        """Take in a rescoring, and return all that now counts as found."""
        continued = {alert.incident for alert in self._raised} - {None} - {alert.incident for alert in alerts}
        kept = [alert for alert in self._found if alert.kind is Kind.PAIR or alert.incident in continued]
        self._found = []
        self._extend([], [*kept, *self._unreported(alerts, still_open, (own,))])
        return self._found

    def forget_before(self, time_ms: int) -> None:
        if self.alerts and self.alerts[0].time_ms < time_ms:
            self._raised = [alert for alert in self._raised if alert.time_ms >= time_ms]
            self._found = [alert for alert in self._found if alert.time_ms >= time_ms]
            self._merge()

    def newest_of(self, incidents: Collection[str]) -> list[Alert]:
        """Of each of these incidents, the last alert that was news."""
        return list({each.incident: each for each in self._raised if each.incident in incidents}.values())

    def _unreported(
        self, alerts: Sequence[Alert], still_open: Collection[str], watches: Sequence[Watch]
    ) -> list[Alert]:
        """Where the news has told the story, a second telling is left out, unless its incident is open."""
        watches = (*watches, *self._other_watches)
        told = {(alert.incident, alert.kind) for alert in self._raised if alert.incident} if alerts else ()
        openings = {alert.incident: alert for alert in reversed(alerts) if alert.incident}
        return [
            alert
            for alert in alerts
            if (alert.incident, alert.kind) not in told
            and (
                alert.incident in still_open
                or not _watched(openings.get(alert.incident or "", alert), watches)
            )
        ]

    def _extend(self, raised: Sequence[Alert], found: Sequence[Alert]) -> None:
        self._raised = [*self._raised, *raised][-KEPT_ALERTS:]
        self._found = [*self._found, *found][-KEPT_ALERTS:]
        self._merge()

    def _merge(self) -> None:
        # Two watchlists that run side by side can raise the very same alert.
        alerts = dict.fromkeys([*self._found, *self._raised])
        self.alerts = tuple(sorted(alerts, key=lambda alert: alert.time_ms))


def _watched(alert: Alert, watches: Sequence[Watch]) -> bool:
    subjects = (alert.asset,) if alert.asset else alert.related
    return any(
        watch.first_ms <= alert.time_ms <= watch.last_ms and watch.assets.issuperset(subjects)
        for watch in watches
    )
