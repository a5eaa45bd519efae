"""What an exchange offers, for choosing a watchlist."""

from collections import Counter
from dataclasses import dataclass
from threading import Event

from services.core.times import interval_name
from services.sources.exchange.candles import CandleReader, intervals_of
from services.sources.exchange.client import connect
from services.sources.exchange.coins import is_ordinary
from services.sources.exchange.loops import run_until
from services.sources.exchange.session import MarketSession
from services.sources.exchange.timing import Timing
from services.sources.exchange.venues import Venue
from services.sources.spec import ExchangeSource


@dataclass(frozen=True)
class Catalog:
    venue: Venue
    request_s: float
    quotes: tuple[str, ...]
    """The usual one first, then by number of markets."""
    interval_lengths_ms: dict[str, int]
    bases: dict[str, tuple[str, ...]]
    """By quote: every coin that is trading, most traded first."""
    not_crypto: frozenset[str]
    """Stocks, commodities and currencies, whose trading hours would look like breaks."""

    @property
    def intervals(self) -> tuple[str, ...]:
        return tuple(self.interval_lengths_ms)

    def top(self, quote: str, count: int) -> tuple[str, ...]:
        """The most traded coins, less stocks, commodities and those that are not `is_ordinary`."""
        listed = {base for bases in self.bases.values() for base in bases}
        crypto = (base for base in self.bases.get(quote, ()) if base not in self.not_crypto)
        return tuple(base for base in crypto if is_ordinary(base, listed))[:count]

    def cautions(self, source: ExchangeSource) -> list[str]:
        """What to tell the user before they start watching `source`."""
        if source.interval not in self.interval_lengths_ms:
            return [f"{self.venue.name} has no {source.interval} bars."]
        coins = len(source.symbols or self.top(source.quote or self.quotes[0], source.top))
        return self.venue.cautions(
            self.request_s, coins, self.interval_lengths_ms[source.interval], source.history
        )


def list_markets(source: ExchangeSource, stop: Event, timing: Timing | None = None) -> Catalog | None:
    """Read what the source's market offers, or None if stopped. Blocks, so call it off the GUI thread."""

    async def load() -> Catalog:
        async with connect(source, timing or Timing()) as client:
            reader = CandleReader(client, _interval_near_an_hour(intervals_of(client)))
            await client.start()
            session = MarketSession(ExchangeSource(source.exchange, market=source.market), reader)
            await session.clock.read()
            return catalog_of(session, await session.turnover())

    return run_until(load(), stop)


def catalog_of(session: MarketSession, turnover: dict[str, float]) -> Catalog:
    client = session.client
    trading = [market for market in client.markets.values() if market.active]
    trading.sort(key=lambda market: (-turnover.get(market.symbol, 0), market.base))
    counts = Counter(market.quote for market in trading)
    quotes = sorted(counts, key=lambda quote: (quote != session.quote, -counts[quote], quote))
    return Catalog(
        client.venue,
        client.request_s,
        tuple(quotes),
        {interval_name(length_ms): length_ms for length_ms in intervals_of(client)},
        {quote: tuple(market.base for market in trading if market.quote == quote) for quote in quotes},
        frozenset(market.base for market in trading if not market.is_crypto),
    )


def _interval_near_an_hour(offered: dict[int, str]) -> str:
    """Few candles then cover a day's trading."""
    return "1h" if "1h" in offered.values() else next(iter(offered.values()), "1h")
