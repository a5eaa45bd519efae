"""What a live source tells the monitor."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from threading import Event
from typing import Protocol

from services.core.alerts import Alert
from services.core.prices import Prices


class FeedState(StrEnum):
    LOADING = "loading"
    LIVE = "live"
    REPLAY = "replay"
    """A file or the demo is playing."""
    ENDED = "ended"
    STALE = "stale"
    """The source answers, but its newest bars are missing."""
    OFFLINE = "offline"
    """The source does not answer, and will be tried again."""
    FAILED = "failed"
    """Trying again cannot help."""


@dataclass(frozen=True)
class FeedStatus:
    state: FeedState
    message: str = ""
    progress: float | None = None
    fresh: int = 0
    """How many assets have a price in the newest bar."""
    next_at_ms: int | None = None
    """When the next bar or the next try is due, on this computer's clock."""


@dataclass(frozen=True)
class Sealed:
    """Closed bars, later than all sent before. Every batch of one run has the same assets."""

    prices: Prices
    news: bool
    """False for the history of a first start, which is one batch. True for live and missed bars."""


@dataclass(frozen=True)
class Corrected:
    """Late or revised closes of bars already sealed; NaN where nothing changed."""

    prices: Prices


@dataclass(frozen=True)
class Caution:
    """What the user must know about the prices for as long as they are watched."""

    text: str


Update = Sealed | Corrected | FeedStatus | Caution | Alert
"""An `Alert` is a `data` notice that only the feed can give, such as a dead connection."""


class Feed(Protocol):
    def run(self, emit: Callable[[Update], None], stop: Event) -> None:
        """Block in a worker thread until `stop` is set, then return, or raise `Stopped`, within a second.

        Temporary faults are retried and shown as a status. A permanent one raises `UserError`.
        """
