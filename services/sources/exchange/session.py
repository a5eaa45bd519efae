"""A session with one market of an exchange: its quote currency, its clock and a downloader."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from services.core.errors import UserError
from services.core.progress import Progress
from services.core.times import DAY_MS
from services.sources.exchange.candles import CandleReader, Span
from services.sources.exchange.client import Client
from services.sources.exchange.clock import ExchangeClock
from services.sources.exchange.coins import Market, means_perpetual, quote_in, resolve
from services.sources.exchange.download import Downloader
from services.sources.exchange.hyperliquid import builder_coin
from services.sources.spec import ExchangeSource

MAX_CATCH_UP_BARS = 20_000

_PROBE_MARKETS = 3
_VOLUME_BARS = 96


class MarketSession:
    """Make one after the client has read its markets."""

    def __init__(self, source: ExchangeSource, reader: CandleReader) -> None:
        self.source, self.reader, self.client = source, reader, reader.client
        self.quote = _choose_quote(source, self.client)
        leaders = sorted(self.trading(), key=lambda market: market.base not in ("BTC", "ETH"))
        listed = [market for market in self.client.markets.values() if market.quote == self.quote]
        probes = (leaders or listed)[:_PROBE_MARKETS]
        self.clock = ExchangeClock(reader, probes)
        self.downloader = Downloader(reader, self.quote, probes)

    def trading(self) -> list[Market]:
        return [each for each in self.client.markets.values() if each.active and each.quote == self.quote]

    def resolve(self, typed: tuple[str, ...]) -> tuple[str, ...]:
        """The coins that these names mean, each once."""
        venue = self.client.venue
        for name in typed:
            if means_perpetual(name) and not venue.perpetuals and name not in self.source.symbols:
                raise UserError(f"{name} is a perpetual, but this market is spot. Use --market perp.")
        if venue.builder_markets:
            typed = tuple("".join(parts) if (parts := builder_coin(name)) else name for name in typed)
        return resolve(typed, self.quote, self.client.markets.values(), venue.name)

    def lots(self, coins: Sequence[str]) -> dict[str, float]:
        markets = filter(None, map(self.downloader.market, coins))
        return {market.base: market.lot for market in markets if market.lot}

    def newest(self, bars: int) -> Span:
        """That many closed bars, or as many as the venue keeps."""
        bars = min(bars, self.client.venue.kept_bars or bars)
        return Span(max(self.clock.closed_ms - (bars - 1) * self.reader.interval_ms, 0), self.clock.closed_ms)

    async def ticker_turnover(self) -> dict[str, float]:
        """The day's trading by ccxt symbol, in the quote currency. Empty without tickers."""
        api = self.client.api
        tickers = await self.client.optional(api.fetch_tickers) if api.has.get("fetchTickers") else None
        return {
            market.symbol: ticker.get("quoteVolume")
            # Where there is no turnover, as on OKX, the volume is in contracts.
            or (ticker.get("baseVolume") or 0) * market.contract_size * (ticker.get("last") or 0)
            for market in self.client.markets.values()
            if (ticker := (tickers or {}).get(market.symbol))
        }

    async def turnover(self) -> dict[str, float]:
        """As `ticker_turnover`, but added up from candles where the tickers give none."""
        if any((turnover := await self.ticker_turnover()).values()):
            return turnover
        span = self.newest(min(DAY_MS // self.reader.interval_ms, _VOLUME_BARS))
        found = await self.downloader.fetch({market.base: span for market in self.trading()})
        return {
            market.symbol: float(np.nansum(found[market.base].volumes * found[market.base].closes))
            for market in self.trading()
            if market.base in found
        }


def _choose_quote(source: ExchangeSource, client: Client) -> str:
    markets = client.markets.values()
    counts = Counter(market.quote for market in markets)
    if not counts:
        raise UserError(
            f"{client.route} has no {'perpetuals' if client.venue.perpetuals else 'spot markets'} to watch."
        )
    wanted = (source.quote or "").strip() or quote_in(_unless_builders(source, client), markets)
    if not wanted:
        return client.venue.quote if client.venue.quote in counts else counts.most_common(1)[0][0]
    if quote := next((each for each in counts if each.upper() == wanted.upper()), None):
        return quote
    offered = ", ".join(quote for quote, _ in counts.most_common(8))
    raise UserError(f"{client.venue.name} has no markets in {wanted!r}. Its main quotes are {offered}.")


def _unless_builders(source: ExchangeSource, client: Client) -> tuple[str, ...]:
    """The names that can carry a quote: the second half of XYZ-TSLA is none."""
    return tuple(name for name in source.symbols if not (client.venue.builder_markets and builder_coin(name)))


async def start_session(source: ExchangeSource, client: Client, progress: Progress) -> MarketSession:
    """Read the markets and the clock."""
    reader = CandleReader(client, source.interval)
    progress(f"Reading the markets of {client.venue.name}", 0)
    await client.start()
    session = MarketSession(source, reader)
    await session.clock.read()
    return session
