"""One visit to an exchange: its markets, its clock and a downloader."""

from collections import Counter

import numpy as np

from services.core.errors import UserError
from services.core.progress import Progress
from services.core.times import DAY_MS
from services.sources.exchange.candles import CandleReader, Span
from services.sources.exchange.client import Client
from services.sources.exchange.clock import ExchangeClock
from services.sources.exchange.coins import Market, quote_in, resolve
from services.sources.exchange.download import Downloader
from services.sources.spec import ExchangeSource

MAX_CATCH_UP_BARS = 20_000

_WITNESSES = 3
_VOLUME_BARS = 96


class Visit:
    def __init__(self, source: ExchangeSource, reader: CandleReader) -> None:
        """Needs the client's markets."""
        self.source, self.reader, self.client = source, reader, reader.client
        self.quote = _choose_quote(source, self.client)
        leaders = sorted(self.trading(), key=lambda market: market.base not in ("BTC", "ETH"))
        listed = [market for market in self.client.markets.values() if market.quote == self.quote]
        witnesses = (leaders or listed)[:_WITNESSES]
        self.clock = ExchangeClock(reader, witnesses)
        self.downloader = Downloader(reader, self.quote, witnesses)

    def trading(self) -> list[Market]:
        return [each for each in self.client.markets.values() if each.active and each.quote == self.quote]

    def resolve(self, typed: tuple[str, ...]) -> tuple[str, ...]:
        """The coins that these names mean, each once."""
        return resolve(typed, self.quote, self.client.markets.values(), self.client.venue.name)

    def newest(self, bars: int) -> Span:
        """That many closed bars, or as many as the venue keeps."""
        bars = min(bars, self.client.venue.kept_bars or bars)
        return Span(max(self.clock.closed_ms - (bars - 1) * self.reader.interval_ms, 0), self.clock.closed_ms)

    async def turnover(self, coins: list[str]) -> dict[str, float]:
        """The day's trading by ccxt symbol. Without tickers, it is added up from the candles of `coins`."""
        api = self.client.api
        tickers = await self.client.optional(api.fetch_tickers) if api.has.get("fetchTickers") else None
        turnover = {
            symbol: ticker.get("quoteVolume") or (ticker.get("baseVolume") or 0) * (ticker.get("last") or 0)
            for symbol, ticker in (tickers or {}).items()
        }
        if any(turnover.values()):
            return turnover
        span = self.newest(min(DAY_MS // self.reader.interval_ms, _VOLUME_BARS))
        found = await self.downloader.fetch(dict.fromkeys(coins, span))
        return {
            market.symbol: float(np.nansum(found[market.base].volumes * found[market.base].closes))
            for market in self.trading()
            if market.base in found
        }


def _choose_quote(source: ExchangeSource, client: Client) -> str:
    markets = client.markets.values()
    counts = Counter(market.quote for market in markets)
    if not counts:
        raise UserError(f"{client.route} has no spot or perpetual markets to watch.")
    wanted = (source.quote or "").strip() or quote_in(source.symbols, markets)
    if not wanted:
        return client.venue.quote if client.venue.quote in counts else counts.most_common(1)[0][0]
    if quote := next((each for each in counts if each.upper() == wanted.upper()), None):
        return quote
    offered = ", ".join(quote for quote, _ in counts.most_common(8))
    raise UserError(f"{client.venue.name} has no markets in {wanted!r}. Its main quotes are {offered}.")


async def begin_visit(source: ExchangeSource, client: Client, progress: Progress | None = None) -> Visit:
    """Read the markets and the clock."""
    reader = CandleReader(client, source.interval)
    if progress:
        progress(f"Reading the markets of {client.venue.name}", 0)
    await client.start()
    visit = Visit(source, reader)
    await visit.clock.read()
    return visit
