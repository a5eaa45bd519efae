"""The one model of trouble, in an asset, a position, the market or the feed.

Alerts that share an id are one incident: the first opens it, later ones escalate it, and one may resolve it.
The banner, the list, the network and reminders all read incidents, and never work them out from alerts.
"""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum

from services.core.alerts import Alert, Kind, Severity


class Subject(IntEnum):
    """What an incident is about, in rising order of its claim on the user."""

    MARKET = 0
    ASSET = 1
    FEED = 2
    POSITION = 3


_SUBJECTS = {Kind.MARKET: Subject.MARKET, Kind.DATA: Subject.FEED, Kind.PAIR: Subject.POSITION}


@dataclass(frozen=True)
class Incident:
    """The alerts about one trouble. An alert without an id is an incident that ends as it opens."""

    alerts: tuple[Alert, ...]
    """The opening and the escalations, oldest first."""
    resolution: Alert | None = None
    ends_ms: int | None = None
    """The first bar in which it is no longer open; None while no end is in sight."""
    acknowledged: bool = False
    muted: bool = False
    is_stop: bool = False
    """A position's stop, which calls until the user acts, even if the price has come back."""

    @property
    def latest(self) -> Alert:
        return self.alerts[-1]

    @property
    def id(self) -> str | None:
        return self.latest.incident

    @property
    def subject(self) -> Subject:
        return _SUBJECTS.get(self.latest.kind, Subject.ASSET)

    @property
    def severity(self) -> Severity:
        return self.latest.severity

    @property
    def opened_ms(self) -> int:
        return self.alerts[0].time_ms

    @property
    def rank(self) -> tuple[int, ...]:
        """Sorts the most urgent last.

        A stop leads, and trouble comes before good news. Then come positions, loud alerts on held assets,
        and the rest by severity and time.
        """
        alert = self.latest
        mine = self.subject is Subject.POSITION and alert.held
        loud_and_held = alert.held and alert.severity >= Severity.MAJOR
        return self.is_stop and mine, alert.is_trouble, mine, loud_and_held, alert.severity, alert.time_ms

    def is_open(self, time_ms: int) -> bool:
        return self.ends_ms is None or time_ms < self.ends_ms

    def calls(self, time_ms: int) -> bool:
        """Whether it still asks for the user's attention."""
        return (self.is_open(time_ms) or self.is_stop) and not (self.acknowledged or self.muted)

    def as_of(self, time_ms: int) -> "Incident | None":
        """The incident as it was known at that bar, or None before it opened."""
        if not (known := tuple(alert for alert in self.alerts if alert.time_ms <= time_ms)):
            return None
        resolved = self.resolution is not None and self.resolution.time_ms <= time_ms
        return replace(self, alerts=known, resolution=self.resolution if resolved else None)


@dataclass(frozen=True)
class IncidentMarks:
    """What is known about incidents besides their alerts."""

    followed: Collection[str] = frozenset()
    """The ids that the engine and the book still look after. Nothing will ever resolve the others."""
    stops: Collection[str] = frozenset()
    acknowledged: Collection[str] = frozenset()
    muted: Collection[str] = frozenset()
    """Assets."""


def incidents_of(alerts: Iterable[Alert], marks: IncidentMarks, interval_ms: int) -> tuple[Incident, ...]:
    """Group alerts, oldest first, into incidents. These come in the order of their latest alerts."""
    raised: dict[Hashable, list[Alert]] = {}
    resolutions: dict[Hashable, Alert] = {}
    for alert in alerts:
        key = alert.incident or alert
        if alert.event.resolves and key in raised:
            resolutions[key] = alert
        else:
            raised[key] = [*raised.pop(key, ()), alert]
    return tuple(
        Incident(
            tuple(group),
            resolutions.get(key),
            _end(group[-1], resolutions.get(key), marks, interval_ms),
            key in marks.acknowledged,
            group[-1].asset in marks.muted,
            key in marks.stops,
        )
        for key, group in raised.items()
    )


def _end(latest: Alert, resolution: Alert | None, marks: IncidentMarks, interval_ms: int) -> int | None:
    if resolution:
        return resolution.time_ms
    if latest.incident is None or latest.event.resolves:
        return latest.time_ms
    if latest.kind not in (Kind.MARKET, Kind.DATA) and latest.incident not in marks.followed:
        # Raised under other settings, or about a position that has since been closed.
        return latest.time_ms
    bars = latest.event.lapses_after_bars
    return None if bars is None else latest.time_ms + bars * interval_ms
