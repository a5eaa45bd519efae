"""An alert: an event, with its time, its subject and its severity."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from services.core.book import Measure
from services.core.events import AnyEvent
from services.core.events.base import Kind
from services.core.events.book import TargetReached, WatchMet
from services.core.times import iso

__all__ = ["Alert", "Kind", "Severity", "incident_id", "notice"]


class Severity(IntEnum):
    INFO = 0
    MINOR = 1
    MAJOR = 2
    CRITICAL = 3


@dataclass(frozen=True)
class Alert:
    time_ms: int
    """The bar whose close raised it."""
    event: AnyEvent
    asset: str | None = None
    """None unless it is about one asset."""
    severity: Severity = Severity.INFO
    since_ms: int | None = None
    """The estimated onset."""
    incident: str | None = None
    """Shared by the alerts that open, escalate and resolve one incident."""
    related: tuple[str, ...] = ()
    """A break's neighbours, strongest first; a position's legs; the assets of a joined notice."""
    held: bool = False
    """Whether the user held its assets when it was raised."""

    @property
    def kind(self) -> Kind:
        return self.event.kind

    @property
    def assets(self) -> tuple[str, ...]:
        """Those that it is about."""
        return (self.asset,) if self.asset else self.related

    @property
    def is_trouble(self) -> bool:
        """False for a target or a rule that is met, which only asks for action. A risk limit is trouble."""
        if isinstance(self.event, WatchMet):
            return self.event.measure is Measure.RISK and self.event.above
        return not isinstance(self.event, TargetReached)

    @property
    def key(self) -> Hashable:
        """The same for two tellings of one event, whatever their numbers."""
        return self.time_ms, type(self.event), self.assets, self.incident


def incident_id(subject: str, opened_ms: int) -> str:
    return f"{subject}@{iso(opened_ms)}"


def notice(
    time_ms: int, event: AnyEvent, assets: Sequence[str], severity: Severity, since_ms: int | None = None
) -> Alert:
    """An alert about any number of assets, which belongs to no incident."""
    asset, related = (assets[0], ()) if len(assets) == 1 else (None, tuple(assets))
    return Alert(time_ms, event, asset, severity, since_ms, related=related)
