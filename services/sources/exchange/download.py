"""Fetches many coins' candles at once. A request is retried, and a coin that keeps failing is set aside."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from models.arrays import Floats
from services.core.prices import Prices
from services.sources.exchange.candles import NO_CANDLES, NO_ROWS, CandleReader, Candles, Span, row_times
from services.sources.exchange.coins import Market
from services.sources.exchange.faults import Remedy, RequestFault
from services.sources.exchange.loops import together
from services.sources.exchange.throttle import Priority, priority

PARALLEL_REQUESTS = 6
_FEW_PAGES = 2
_MOST_MISSED_BARS = 5_000
_CAPPED_PAGE_ROWS = 50
_UNLISTED = "no longer lists it"


class Downloader:
    def __init__(self, reader: CandleReader, quote: str, probes: list[Market]) -> None:
        """`probes` are asked for when a coin fails, to tell its fault from an outage of the exchange."""
        self._reader, self._client, self._quote = reader, reader.client, quote
        self.is_busy = False
        """Whether a `fetch` is under way."""
        self.set_aside: dict[str, str] = {}
        """Coins that nobody waits for, each with the reason."""
        self._missed_from: dict[str, int] = {}
        """The first bar that `fetch` could not bring, of each coin that is set aside."""
        self._ahead: dict[str, tuple[Span, asyncio.Task[Candles]]] = {}
        self._answered_at = {market.base: 0.0 for market in probes}
        """When each coin's last request succeeded; negative if it failed, and zero before the first."""

    @property
    def straggler_s(self) -> float:
        """How long a coin in trouble may keep the others waiting."""
        return self._client.timing.probe_s + PARALLEL_REQUESTS * self._client.request_s

    async def fetch(
        self, spans: dict[str, Span], progress: Callable[[float], None] = lambda share: None
    ) -> dict[str, Candles]:
        """Each coin's candles in its span, less the coins set aside. One that returns makes up its gap."""
        self._answered_at = dict.fromkeys(spans, 0.0) | self._answered_at
        found: dict[str, Candles] = {}
        total = sum(len(self._reader.pages(span)) for span in spans.values())
        done = 0
        queue = iter(sorted(spans, key=lambda coin: coin in self.set_aside))

        def count_page() -> None:
            nonlocal done
            done += 1
            progress(min(done / total, 1))

        async def work() -> None:
            for coin in queue:
                span = self._with_missed(coin, spans[coin])
                try:
                    found[coin] = await self._shared(coin, span) or await self._fetch(coin, span, count_page)
                    self._missed_from.pop(coin, None)
                except RequestFault:
                    self._missed_from[coin] = span.first_ms

        self.is_busy = True
        await together(*(work() for _ in range(PARALLEL_REQUESTS)))
        self.is_busy = False
        return found

    def fetch_ahead(self, coin: str, span: Span, share: bool) -> asyncio.Task[Candles]:
        """Start on one coin, ahead of all others. The task raises RequestFault if the coin is set aside.

        With `share`, the reply also serves the next `fetch` of that coin, if it covers the span.
        """
        self._answered_at.setdefault(coin, 0.0)
        with priority(Priority.URGENT):
            task = asyncio.create_task(self._fetch(coin, span, lambda: None))
        if share:
            self._ahead[coin] = span, task
        return task

    def market(self, coin: str) -> Market | None:
        return self._client.markets.get((coin, self._quote))

    def absence(self, coin: str) -> str | None:
        """Why a coin has no prices, if the exchange has said so or keeps failing to serve it."""
        if (market := self.market(coin)) is None:
            return _UNLISTED
        return self.set_aside.get(coin) or (None if market.active else "has stopped trading in it")

    async def _shared(self, coin: str, span: Span) -> Candles | None:
        """The reply of a shared `fetch_ahead`, if it covers `span`."""
        asked, task = self._ahead.pop(coin, (span, None))
        if task is None or asked.first_ms > span.first_ms or asked.last_ms != span.last_ms:
            return None
        return NO_CANDLES.updated(await task, span.first_ms)

    async def _fetch(self, coin: str, span: Span, count_page: Callable[[], None]) -> Candles:
        pages = self._reader.pages(span)[::-1]
        rows: list[Floats] = []
        if self.market(coin) is None and coin not in self.set_aside:
            # It may be newer than our list of markets.
            await self._client.refresh_markets(older_than_s=self._client.timing.coin_patience_s)
        try:
            await self._check_return(coin, span)
            while pages:
                after_empty = bool(rows) and not len(rows[-1])
                rows.append(await self._next_page(coin, pages, span, doubt_empty=not after_empty))
                count_page()
        except RequestFault as fault:
            self.set_aside[coin] = str(fault)
            raise
        self.set_aside.pop(coin, None)
        return self._reader.checked(rows, span)

    def _with_missed(self, coin: str, span: Span) -> Span:
        oldest_ms = span.first_ms - _MOST_MISSED_BARS * self._reader.interval_ms
        first_ms = min(span.first_ms, self._missed_from.get(coin, span.first_ms))
        return Span(max(first_ms, oldest_ms), span.last_ms)

    def _listed(self, coin: str) -> Market:
        if market := self.market(coin):
            return market
        raise RequestFault(_UNLISTED)

    async def _check_return(self, coin: str, span: Span) -> None:
        """One short try at a coin that was set aside. Its failure does not pause the others."""
        if coin in self.set_aside:
            newest = partial(self._reader.page, self._listed(coin), Span(span.last_ms, span.last_ms))
            await self._client.retries.uncounted(newest, self.straggler_s)

    async def _next_page(self, coin: str, pages: list[Span], span: Span, doubt_empty: bool) -> Floats:
        """Fetch the last of `pages`, and amend the rest by what the reply shows."""
        page, venue, interval_ms = pages.pop(), self._client.venue, self._reader.interval_ms
        ask = partial(self._page_with_retries, coin, page, may_end=page.last_ms < span.last_ms)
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
        """Whether `span` has no candle before that page, as before a listing. Asks twice against a glitch."""
        if not self._client.venue.takes_any_range:
            return False
        older = Span(span.first_ms, before.first_ms - self._reader.interval_ms)
        ask = partial(self._page_with_retries, coin, older, may_end=False)
        return not len(await ask()) and not len(await ask())

    async def _page_with_retries(self, coin: str, page: Span, may_end: bool) -> Floats:
        """Retry a page. Raises RequestFault only when this coin keeps failing while others are served."""
        client = self._client

        async def after_fault(fault: RequestFault) -> Floats | None:
            if fault.remedy is Remedy.ASK_OTHERWISE:
                if may_end and client.venue.request_s is None:
                    # Some exchanges answer a request beyond their history with an error.
                    client.retries.clear_fault()
                    return NO_ROWS
                await client.refresh_markets(older_than_s=client.timing.coin_patience_s / 4)
            self._listed(coin)
            return None

        ask = partial(self._once, self._listed(coin), page)
        return await client.retries.for_coin(ask, partial(self._ask_another, coin, page), after_fault)

    async def _ask_another(self, coin: str, page: Span) -> Floats:
        """Asks for the coin that is likeliest to work."""
        others = [market for each in self._answered_at if each != coin and (market := self.market(each))]
        if not others:
            raise RequestFault("has no other coin to ask for")
        likeliest = max(others, key=lambda market: self._answered_at[market.base])
        return await self._once(likeliest, Span(page.last_ms, page.last_ms))

    async def _once(self, market: Market, page: Span) -> Floats:
        try:
            rows = await self._client.retries.once(partial(self._reader.page, market, page))
        except RequestFault:
            self._answered_at[market.base] = -time.monotonic()
            raise
        self._answered_at[market.base] = time.monotonic()
        return rows


def tabulate(found: dict[str, Candles], assets: tuple[str, ...], interval_ms: int) -> Prices:
    """Align the coins' candles by time. There is no row for a time at which no coin has a candle."""
    times = np.empty(0, np.int64)
    for candles in found.values():
        if not np.array_equal(times, candles.times):
            times = np.union1d(times, candles.times)
    closes, volumes = np.full((2, len(times), len(assets)), np.nan)
    for column, asset in enumerate(assets):
        if asset in found:
            rows = np.searchsorted(times, found[asset].times)
            closes[rows, column], volumes[rows, column] = found[asset].closes, found[asset].volumes
    return Prices(times, assets, closes, interval_ms, volumes)
