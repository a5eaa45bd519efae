"""Prices between closes. They never enter a score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from services.core.times import SECOND_MS

STALE_MS = 30 * SECOND_MS
_FAR_FROM_CLOSE = 1.5


@dataclass(frozen=True)
class Quote:
    price: float
    """Of the latest trade, held within the best bid and ask where the venue gives them."""
    time_ms: int
    """When it was read, on the exchange's clock. This, like a bar's time, says which bar it falls in."""
    received_ms: int
    """The same on this computer's clock."""

    def is_stale(self, now_ms: int) -> bool:
        """Whether it is too old to use at `now_ms`, on this computer's clock."""
        return now_ms - self.received_ms > STALE_MS


@dataclass(frozen=True)
class LiveQuotes:
    """The newest quote of each asset."""

    newest: Mapping[str, Quote] = field(default_factory=dict)
    stale: frozenset[str] = frozenset()
    moved: frozenset[str] = frozenset()
    """The assets whose quote has been seen to change."""

    def updated(self, reading: Mapping[str, Quote], now_ms: int) -> "LiveQuotes":
        """Add a reading, and mark what is stale at `now_ms`. Returns this object if nothing changes."""
        newest = {**self.newest, **reading} if reading else self.newest
        stale = frozenset(asset for asset, quote in newest.items() if quote.is_stale(now_ms))
        moved = self.moved.union(
            asset for asset, quote in reading.items() if quote.price != self.newest.get(asset, quote).price
        )
        return LiveQuotes(newest, stale, moved) if reading or stale != self.stale else self

    def is_stuck(self, assets: Sequence[str], over_close: float) -> bool:
        """Whether their quotes are far from the close and have never changed, as no real crash's would."""
        return not 1 / _FAR_FROM_CLOSE < over_close < _FAR_FROM_CLOSE and self.moved.isdisjoint(assets)

    def reading(self, assets: Sequence[str], after_ms: int) -> tuple[int, dict[str, float]] | None:
        """The time and the prices of these assets, if all were read at once, and after that time."""
        quotes = [self.newest[asset] for asset in assets if asset in self.newest]
        times = {quote.time_ms for quote in quotes}
        if len(quotes) < len(assets) or len(times) != 1 or quotes[0].time_ms <= after_ms:
            return None
        return quotes[0].time_ms, {asset: quote.price for asset, quote in zip(assets, quotes, strict=True)}
