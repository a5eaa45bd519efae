"""All that the window draws, as one frozen value."""

from dataclasses import dataclass

from services.core.alerts import Alert
from services.core.positions import Position
from services.engine.snapshot import Snapshot
from services.sources.feed import FeedStatus
from services.sources.spec import Source


@dataclass(frozen=True, eq=False)
class MonitorState:
    source: Source
    status: FeedStatus
    snapshot: Snapshot | None = None
    scoring: float | None = None
    """The share done while history is being scored or rescored. A rescoring shows when it is done."""
    alerts: tuple[Alert, ...] = ()
    """Oldest first. Those raised under earlier watchlists stay, so an asset may not be in the snapshot."""
    news_from_ms: int | None = None
    """Alerts of earlier bars were found in history, and were never news."""
    acknowledged: frozenset[str] = frozenset()
    """Incident ids."""
    muted: frozenset[str] = frozenset()
    """Assets whose alerts stay on record but notify nobody."""
    positions: tuple[Position, ...] = ()
    problem: str = ""
    """Something that the user must read, such as a full disk. Monitoring goes on."""
