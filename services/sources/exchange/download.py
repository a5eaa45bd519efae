"""Fetches a watchlist's candles together. A passing fault leaves no hole; a lasting one costs one coin."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from models.arrays import Floats
from services.core.prices import Prices
from services.sources.exchange.candles import CandleReader, Candles, Span, row_times
from services.sources.exchange.coins import Market
from services.sources.exchange.faults import Fault, Remedy, fault_from

PARALLEL_REQUESTS = 6
_STRIKES = 4
_FEW_PAGES = 2
_MOST_OWED_BARS = 5_000
_CAPPED_PAGE_ROWS = 50


class Downloader:
    def __init__(self, reader: CandleReader, quote: str) -> None:
        self._reader, self._client, self._quote = reader, reader.client, quote
        self.set_aside: dict[str, str] = {}
        """Coins that nobody waits for, each with the reason."""
        self._owed_from: dict[str, int] = {}
        self._answered_at: dict[str, float] = {}
        """When each coin's last request succeeded; negative if it failed, and zero before the first."""

    async def fetch(
        self, spans: dict[str, Span], progress: Callable[[float], None] = lambda share: None
    ) -> dict[str, Candles]:
        """Coins that are set aside are left out. One that returns also brings the bars that it missed."""
        self._answered_at = dict.fromkeys(spans, 0.0) | self._answered_at
        found: dict[str, Candles] = {}
        total = sum(len(self._reader.pages(span)) for span in spans.values())
        done = 0

        async def fetch_coin(coin: str) -> None:
            nonlocal done
            span = self._with_owed(coin, spans[coin])
            pages = self._reader.pages(span)[::-1]
            rows: list[Floats] = []
            try:
                await self._check_return(coin, span)
                while pages:
                    after_empty = bool(rows) and not len(rows[-1])
                    rows.append(await self._next_page(coin, pages, span, doubt_empty=not after_empty))
                    done += 1
                    progress(min(done / total, 1))
            except Fault as fault:
                self.set_aside[coin] = str(fault)
                self._owed_from[coin] = span.first_ms
            else:
                found[coin] = self._reader.checked(rows, span)
                self.set_aside.pop(coin, None)
                self._owed_from.pop(coin, None)

        await _in_parallel(fetch_coin, sorted(spans, key=lambda coin: coin in self.set_aside))
        return found

    def market(self, coin: str) -> Market | None:
        return self._client.markets.get((coin, self._quote))

    def _with_owed(self, coin: str, span: Span) -> Span:
        oldest_ms = span.first_ms - _MOST_OWED_BARS * self._reader.interval_ms
        first_ms = min(span.first_ms, self._owed_from.get(coin, span.first_ms))
        return Span(max(first_ms, oldest_ms), span.last_ms)

    def _listed(self, coin: str) -> Market:
        if market := self.market(coin):
            return market
        raise Fault("no longer lists it")

    async def _check_return(self, coin: str, span: Span) -> None:
        """One short try at a coin that was set aside. Its failure does not pause the others."""
        if coin not in self.set_aside:
            return
        market, client = self._listed(coin), self._client
        try:
            async with asyncio.timeout(client.timing.probe_s + PARALLEL_REQUESTS * client.request_s):
                await self._reader.page(market, Span(span.last_ms, span.last_ms))
        except Exception as error:
            fault = fault_from(error)
            if fault.remedy in (Remedy.SLOW_DOWN, Remedy.NONE):
                client.gate.failed(fault)
            raise fault from None

    async def _next_page(self, coin: str, pages: list[Span], span: Span, doubt_empty: bool) -> Floats:
        """Fetch the last of `pages`, and amend the rest by what the reply shows."""
        page, venue, interval_ms = pages.pop(), self._client.venue, self._reader.interval_ms
        ask = partial(self._insist, coin, page, may_end=page.last_ms < span.last_ms)
        rows = await ask()
        if doubt_empty and not len(rows):
            # A glitch looks just like a time without trading.
            rows = await ask()
            if not len(rows) and len(pages) > _FEW_PAGES and await self._has_none(coin, span, before=page):
                pages.clear()
        times = row_times(rows)
        inside = times[(times >= page.first_ms) & (times <= page.last_ms)]
        if venue.takes_until and len(times) and times.min() > page.last_ms + interval_ms:
            # It sent newer candles than asked for, so its history goes back no further.
            pages.clear()
        elif len(inside) >= _CAPPED_PAGE_ROWS and not venue.files_by_date:
            # The reply may have been cut short at either end, even between two rows of one bar.
            first_ms, last_ms = (int(each) // interval_ms * interval_ms for each in inside[[0, -1]])
            if first_ms > page.first_ms and not venue.kept_bars:
                pages.append(Span(page.first_ms, first_ms - interval_ms))
            if page.first_ms < last_ms < page.last_ms:
                pages.append(Span(last_ms, page.last_ms))
        return rows

    async def _has_none(self, coin: str, span: Span, before: Span) -> bool:
        """Spares paging through the years before a listing. Asked twice, in case of a glitch."""
        if not self._client.venue.takes_any_range:
            return False
        older = Span(span.first_ms, before.first_ms - self._reader.interval_ms)
        ask = partial(self._insist, coin, older, may_end=False)
        return not len(await ask()) and not len(await ask())

    async def _insist(self, coin: str, page: Span, may_end: bool) -> Floats:
        """Raises Fault only when this coin keeps failing while the exchange serves others."""
        client, strikes, first_strike = self._client, 0, 0.0
        while True:
            market = self._listed(coin)
            try:
                return await self._once(market, page)
            except Fault as fault:
                if fault.remedy is Remedy.ASK_OTHERWISE:
                    if may_end and client.venue.request_s is None:
                        # Some exchanges answer a request beyond their history with an error.
                        client.gate.succeeded()
                        return np.empty((0, 6))
                    await client.refresh_markets(older_than_s=client.timing.coin_patience_s / 4)
                if fault.remedy is Remedy.SLOW_DOWN or not await self._serves_another(coin, page):
                    strikes = 0
                    continue
                strikes += 1
                first_strike = time.monotonic() if strikes == 1 else first_strike
                if strikes >= _STRIKES and time.monotonic() - first_strike >= client.timing.coin_patience_s:
                    raise
            await asyncio.sleep(client.timing.retry_s * strikes)

    async def _serves_another(self, coin: str, page: Span) -> bool:
        """Asks for the coin that is likeliest to work."""
        others = [market for each in self._answered_at if each != coin and (market := self.market(each))]
        with suppress(Fault):
            if others:
                likeliest = max(others, key=lambda market: self._answered_at[market.base])
                await self._once(likeliest, Span(page.last_ms, page.last_ms))
                return True
        return False

    async def _once(self, market: Market, page: Span) -> Floats:
        try:
            rows = await self._client.once(partial(self._reader.page, market, page))
        except Fault:
            self._answered_at[market.base] = -time.monotonic()
            raise
        self._answered_at[market.base] = time.monotonic()
        return rows


def tabulate(found: dict[str, Candles], assets: tuple[str, ...], interval_ms: int) -> Prices:
    """Aligned by time. Has no row for a time at which no coin has a candle."""
    times = np.empty(0, np.int64)
    for candles in found.values():
        if not np.array_equal(times, candles.times):
            times = np.union1d(times, candles.times)
    closes = np.full((len(times), len(assets)), np.nan)
    for column, asset in enumerate(assets):
        if asset in found:
            closes[np.searchsorted(times, found[asset].times), column] = found[asset].closes
    return Prices(times, assets, closes, interval_ms)


async def _in_parallel(work: Callable[[str], Coroutine[Any, Any, None]], coins: Iterable[str]) -> None:
    queue = iter(coins)

    async def worker() -> None:
        for coin in queue:
            await work(coin)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(PARALLEL_REQUESTS):
                group.create_task(worker())
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from None
