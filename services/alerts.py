"""What the monitor tells the user."""

import json
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from services.times import iso, to_datetime


class Kind(StrEnum):
    BREAK = "break"
    RESOLVED = "resolved"
    MARKET = "market"
    DATA = "data"
    PAIR = "pair"


class Severity(IntEnum):
    """Graded by the clock: at any interval, MAJOR and above come a few times a day at most."""

    INFO = 0
    MINOR = 1
    MAJOR = 2
    CRITICAL = 3


@dataclass(frozen=True)
class Alert:
    time_ms: int
    """The bar whose close raised it."""
    kind: Kind
    asset: str | None
    """None unless it is about one asset."""
    reason: str
    severity: Severity = Severity.INFO
    since_ms: int | None = None
    """The estimated onset."""
    incident: str | None = None
    """Shared by the alerts that open, escalate and resolve one incident."""
    related: tuple[str, ...] = ()
    """A break's neighbours, strongest first; a pair's legs; the assets of a grouped notice."""

    def sentence(self) -> str:
        """The reason with its onset, for where no time is shown beside it."""
        if self.since_ms is None:
            return self.reason
        onset = to_datetime(self.since_ms)
        day = "" if onset.date() == to_datetime(self.time_ms).date() else f"{onset:%Y-%m-%d} "
        return f"{self.reason}, since about {day}{onset:%H:%M} UTC"

    def json_line(self) -> str:
        return json.dumps(
            {
                "time": iso(self.time_ms),
                "kind": self.kind.value,
                "asset": self.asset,
                "reason": self.sentence(),
                "severity": self.severity.name.lower(),
                "since": None if self.since_ms is None else iso(self.since_ms),
                "incident": self.incident,
                "related": self.related,
            }
        )
