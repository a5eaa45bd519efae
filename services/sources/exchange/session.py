"""One visit to an exchange: its markets, its clock and a downloader, on an event loop of their own."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from threading import Event
from typing import Any, TypeVar

from services.core.errors import UserError
from services.core.times import DAY_MS
from services.sources.exchange.candles import CandleReader, Span
from services.sources.exchange.client import Client
from services.sources.exchange.clock import ExchangeClock
from services.sources.exchange.coins import Market, quote_in
from services.sources.exchange.download import Downloader
from services.sources.spec import ExchangeSource

_Result = TypeVar("_Result")
_TICK_S = 0.1
_WITNESSES = 3
_VOLUME_BARS = 96


class Session:
    def __init__(self, source: ExchangeSource, reader: CandleReader) -> None:
        """Needs the client's markets."""
        self.source, self.reader, self.client = source, reader, reader.client
        self.quote = _choose_quote(source, self.client)
        leaders = sorted(self.trading(), key=lambda market: market.base not in ("BTC", "ETH"))
        listed = [market for market in self.client.markets.values() if market.quote == self.quote]
        self.clock = ExchangeClock(reader, (leaders or listed)[:_WITNESSES])
        self.downloader = Downloader(reader, self.quote)

    def trading(self) -> list[Market]:
        return [each for each in self.client.markets.values() if each.active and each.quote == self.quote]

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
            market.symbol: float(found[market.base].volumes @ found[market.base].closes)
            for market in self.trading()
            if market.base in found
        }


def _choose_quote(source: ExchangeSource, client: Client) -> str:
    markets = client.markets.values()
    counts = Counter(market.quote for market in markets)
    if not counts:
        raise UserError(f"{client.gate.name} has no spot or perpetual markets to watch.")
    wanted = (source.quote or "").strip() or quote_in(source.symbols, markets)
    if not wanted:
        return client.venue.quote if client.venue.quote in counts else counts.most_common(1)[0][0]
    if quote := next((each for each in counts if each.upper() == wanted.upper()), None):
        return quote
    offered = ", ".join(quote for quote, _ in counts.most_common(8))
    raise UserError(f"{client.venue.name} has no markets in {wanted!r}. Its main quotes are {offered}.")


def run_until(
    work: Coroutine[Any, Any, _Result], stop: Event, tick: Callable[[], None] = lambda: None
) -> _Result | None:
    """Run `work` in this thread, with `tick` a few times a second. None if it was stopped."""
    # asyncio.run would wait at its end for a name look-up that hangs.
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    try:
        while not loop.run_until_complete(asyncio.wait([task], timeout=_TICK_S))[0]:
            if stop.is_set():
                return None
            tick()
        return task.result()
    finally:
        while tasks := asyncio.all_tasks(loop):
            for each in [task] if task in tasks else tasks:
                each.cancel()
            loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
