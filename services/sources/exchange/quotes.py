"""Reads the tickers every few seconds, for prices between closes."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping
from functools import partial
from math import inf
from typing import Any

from services.core.quotes import Quote
from services.sources.exchange import hyperliquid
from services.sources.exchange.client import local_ms
from services.sources.exchange.faults import Remedy, RequestFault
from services.sources.exchange.session import MarketSession
from services.sources.exchange.throttle import Priority, priority
from services.sources.feed import Held, Quoted

Tickers = Mapping[str, Mapping[str, Any]]
"""As ccxt gives them, by its symbols."""

_MOST_NAMED = 100
"""More symbols make too long an address, so then all tickers are asked for."""
_PAUSES_PER_READING = 4
"""Keeps quotes to a fifth of a slow venue's requests."""
_log = logging.getLogger(__name__)


class QuoteReader:
    def __init__(self, session: MarketSession) -> None:
        self._session, self._client = session, session.client
        api, venue = self._client.api, self._client.venue
        self._in_one_request = bool(api.has.get("fetchTickers"))
        self._ways: deque[Callable[[list[str]], Awaitable[Tickers]]] = deque(
            [partial(_named_or_all, api.fetch_tickers) if self._in_one_request else self._one_by_one]
        )
        """The cheapest first. One that the server refuses, as a mirror may, gives way to the next."""
        if venue.has_book_tickers:
            self._ways.appendleft(partial(_named_or_all, api.fetch_bids_asks))
        if venue.builder_markets:
            self._ways.appendleft(partial(hyperliquid.fetch_mids, api))

    async def run(
        self,
        watched: Callable[[], Collection[str]],
        held: Held,
        emit: Callable[[Quoted], None],
        report: Callable[[str], None],
    ) -> None:
        """A failed reading sends nothing, so that the last quotes go stale. `report` gets each outcome."""
        client, timing = self._client, self._client.timing
        pause_s = max(timing.quote_s, _PAUSES_PER_READING * client.request_s * timing.pace)
        failure = ""
        while pause_s < inf:
            # With no money at stake, the watchlist's candles come first.
            is_free = self._in_one_request and (held() or not self._session.downloader.is_busy)
            coins = {*held(), *(watched() if is_free else ())}
            try:
                if quotes := await self.read(coins):
                    emit(Quoted(quotes))
                failure = ""
            except RequestFault as fault:
                if failure != str(fault):
                    _log.info("No quotes: %s %s", client.route, fault)
                failure = str(fault)
            report(failure)
            await asyncio.sleep(pause_s)

    async def read(self, coins: Collection[str]) -> dict[str, Quote]:
        """Of those coins that are trading and have a usable ticker. Raises RequestFault."""
        markets = [market for coin in sorted(coins) if (market := self._session.downloader.market(coin))]
        bases = {market.symbol: market.base for market in markets if market.active}
        if not bases:
            return {}
        with priority(Priority.URGENT):
            tickers = await self._tickers(list(bases))
        received_ms = local_ms()
        time_ms = received_ms + self._client.offset_ms
        # A ticker from before the newest close is older than the price that we have.
        oldest_ms = self._session.clock.closed_ms + self._session.reader.interval_ms
        return {
            bases[symbol]: Quote(price, time_ms, received_ms)
            for symbol, ticker in tickers.items()
            if symbol in bases and (ticker.get("timestamp") or inf) >= oldest_ms and (price := _price(ticker))
        }

    async def _tickers(self, symbols: list[str]) -> Tickers:
        untried = len(self._ways)
        while True:
            try:
                return await self._client.retries.uncounted(partial(self._ways[0], symbols))
            except RequestFault as fault:
                if fault.remedy is not Remedy.ASK_OTHERWISE:
                    raise
                self._ways.rotate(-1)
                if not (untried := untried - 1):
                    # One delisted symbol can spoil a request that names it.
                    await self._client.refresh_markets(self._client.timing.listing_s)
                    raise

    async def _one_by_one(self, symbols: list[str]) -> Tickers:
        return {symbol: await self._client.api.fetch_ticker(symbol) for symbol in symbols}


def _named_or_all(fetch: Callable[..., Awaitable[Tickers]], symbols: list[str]) -> Awaitable[Tickers]:
    return fetch(symbols if len(symbols) <= _MOST_NAMED else None)


def _price(ticker: Mapping[str, Any]) -> float | None:
    """The last trade, held within the best bid and ask so that a stray print does not count. Else the mid."""
    last, bid, ask = (
        value if (value := ticker.get(name)) and 0 < value < inf else None for name in ("last", "bid", "ask")
    )
    if bid and ask and bid <= ask:
        return float(min(max(last or (bid + ask) / 2, bid), ask))
    return last
