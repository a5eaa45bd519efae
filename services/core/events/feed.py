"""What only a live feed can know. A `cause` is the text of the error behind it."""

from typing import ClassVar

from services.core.events.base import Event


class FeedDied(Event, frozen=True):
    """No prices have come for a while. The feed keeps trying."""

    cause: str


class MonitoringFailed(Event, frozen=True):
    """The monitor has met a fault that trying again cannot mend."""

    cause: str


class FeedRecovered(Event, frozen=True):
    resolves: ClassVar[bool] = True
    venue: str


class QuotesFailed(Event, frozen=True):
    """Candles arrive but tickers do not, so the book's rules wait for each close."""

    lapses_after_bars: ClassVar[int | None] = 1
    venue: str
    cause: str


class QuotesRecovered(Event, frozen=True):
    resolves: ClassVar[bool] = True
    venue: str


class BarsOutOfReach(Event, frozen=True):
    """The monitor was off for longer than the exchange's history goes back."""

    venue: str
    first_ms: int


class PastRewritten(Event, frozen=True):
    """The exchange now shows other past prices under the same tickers."""

    venue: str


class OffGridCandles(Event, frozen=True):
    venue: str
    count: int
    first_ms: int


class CoinsGone(Event, frozen=True):
    venue: str
    cause: str


FeedEvent = (
    FeedDied
    | MonitoringFailed
    | FeedRecovered
    | QuotesFailed
    | QuotesRecovered
    | BarsOutOfReach
    | PastRewritten
    | OffGridCandles
    | CoinsGone
)
