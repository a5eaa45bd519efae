"""Fetches the funding of perpetuals by its payment times, and keeps it up to date."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from services.core.funding import LONGEST_PERIOD_MS, NO_PAYMENTS, Funding, Payments, on_the_minute
from services.core.progress import Progress
from services.core.times import HOUR_MS, MINUTE_MS
from services.sources.exchange.archive import FundingArchive
from services.sources.exchange.clock import GRACE_MS
from services.sources.exchange.coins import Market
from services.sources.exchange.download import PARALLEL_REQUESTS
from services.sources.exchange.faults import RequestFault
from services.sources.exchange.loops import together
from services.sources.exchange.retries import BackOff
from services.sources.exchange.session import MAX_CATCH_UP_BARS, MarketSession
from services.sources.exchange.throttle import Priority, priority
from services.sources.feed import MarketTerms

_FULL_PAGE_ROWS = 100
"""No venue cuts a reply shorter than this."""
_MOST_PAGES = 200
_LATE_PAUSES = 10
"""A payment is published later than a candle, so it is waited for that many times as long."""
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _CoinFunding:
    again: BackOff
    payments: Payments = NO_PAYMENTS
    answered_from_ms: int | None = None
    asked: tuple[int, int] | None = None
    """The first time needed, and the hour, at the latest try."""
    task: asyncio.Task[None] | None = None
    level: Priority = Priority.IDLE
    """Of the task."""


class FundingReader:
    """Serves the book and the watchlist alike. Venues pay on the hour, so it asks once an hour."""

    def __init__(self, session: MarketSession, archive: FundingArchive | None = None) -> None:
        self._session, self._client, self._archive = session, session.client, archive
        self.is_offered = self._client.venue.perpetuals and bool(
            self._client.api.has.get("fetchFundingRateHistory")
        )
        self._coins: dict[str, _CoinFunding] = {}
        self.failures: dict[str, str] = {}
        """The coins whose latest try failed, each with the reason."""

    def payment_count(self, names: Iterable[str]) -> int:
        return sum(len(self._coins[name].payments[0]) for name in names if name in self._coins)

    def table(self, assets: Sequence[str]) -> Funding | None:
        return Funding.of({name: coin.payments for name, coin in self._coins.items()}, assets)

    def ask(self, name: str, first_ms: int, level: Priority) -> asyncio.Task[None] | None:
        """Start fetching what is due for a coin that is needed from `first_ms`. None if nothing is."""
        if not self.is_offered or (market := self._session.downloader.market(name)) is None:
            return None
        if (coin := self._coins.get(name)) is None:
            timing = self._client.timing
            again = BackOff(_LATE_PAUSES * timing.late_s, _LATE_PAUSES * timing.longest_late_s)
            coin = self._coins[name] = _CoinFunding(
                again, self._archive.read(name) if self._archive else NO_PAYMENTS
            )
        hour_ms = (self._session.clock.now_ms - GRACE_MS) // HOUR_MS * HOUR_MS
        asked_ms, asked_hour_ms = coin.asked or (first_ms, None)
        if coin.task and level.value > coin.level.value:
            # It may wait minutes for its share of the allowance.
            coin.task.cancel()
            coin.task = asked_hour_ms = None
        if coin.task or (asked_ms <= first_ms and asked_hour_ms == hour_ms and not coin.again.is_due):
            return None
        coin.asked, coin.level = (min(first_ms, asked_ms), hour_ms), level
        with priority(level):
            coin.task = asyncio.create_task(self._update(market, coin, *coin.asked))
        return coin.task

    async def load(self, assets: Sequence[str], first_ms: int, progress: Progress) -> Funding | None:
        """One round, for a command that does not stay. It stops early if no coin is served."""
        queue = enumerate(assets)

        async def work() -> None:
            for done, name in queue:
                if len(self.failures) >= PARALLEL_REQUESTS and not self.payment_count(assets):
                    return
                if task := self.ask(name, first_ms, Priority.ORDINARY):
                    progress(f"Loading funding from {self._client.venue.name}", done / len(assets))
                    await task

        await together(*(work() for _ in range(PARALLEL_REQUESTS)))
        return self.table(assets)

    async def follow(
        self, assets: tuple[str, ...], first_ms: int, emit: Callable[[MarketTerms], None]
    ) -> None:
        """Keep a watchlist's funding and lots up to date, in the time that its candles leave."""
        told: tuple[int, dict[str, float]] = 0, {}
        while True:
            if (now := (self.payment_count(assets), self._session.lots(assets))) != told:
                told = now
                emit(MarketTerms(assets, self.table(assets), now[1]))
            for name in assets:
                if task := self.ask(name, first_ms, Priority.IDLE):
                    (outcome,) = await asyncio.gather(task, return_exceptions=True)
                    # A task that the book has taken over was cancelled, which is no `Exception`.
                    if isinstance(outcome, Exception):
                        raise outcome
            await asyncio.sleep(self._client.timing.clock_s)

    async def fetch(self, market: Market, first_ms: int, last_ms: int) -> Payments:
        """Every payment in the range that the venue still has. Raises RequestFault."""
        read = self._by_page if self._client.venue.funding_by_page else self._by_time
        rows = [(row["timestamp"], row["fundingRate"]) for row in await read(market, first_ms, last_ms)]
        times, rates = np.array(rows, np.float64).reshape(-1, 2).T
        wanted = (times >= first_ms) & (times <= last_ms)
        return on_the_minute(times[wanted].astype(np.int64), rates[wanted])

    async def _update(self, market: Market, coin: _CoinFunding, first_ms: int, hour_ms: int) -> None:
        """Fetch the payments before and after those known, and plan another try if one failed or is late."""
        oldest_ms = self._session.newest(max(MAX_CATCH_UP_BARS, self._session.source.history)).first_ms
        # One period more, so that there is a payment to show that the coin has funding.
        first_ms = max(first_ms, oldest_ms) - LONGEST_PERIOD_MS
        times, last_ms = coin.payments[0], hour_ms + MINUTE_MS
        try:
            if not len(times):
                self._enter(market, coin, await self.fetch(market, first_ms, last_ms))
            else:
                if times[-1] < hour_ms:
                    self._enter(market, coin, await self.fetch(market, int(times[-1]) + MINUTE_MS, last_ms))
                if first_ms < min(times[0] - LONGEST_PERIOD_MS, coin.answered_from_ms or last_ms):
                    self._enter(market, coin, await self.fetch(market, first_ms, int(times[0]) - MINUTE_MS))
            coin.answered_from_ms = first_ms
            self.failures.pop(market.base, None)
        except RequestFault as fault:
            _log.info("No funding for %s: %s %s", market.base, self._client.route, fault)
            self.failures[market.base] = str(fault)
        times = coin.payments[0]
        # By the last period, a payment was due at this hour.
        is_late = len(times) > 1 and 2 * times[-1] - times[-2] == hour_ms
        if is_late or market.base in self.failures:
            coin.again.schedule()
        else:
            coin.again.clear()
        coin.task = None

    def _enter(self, market: Market, coin: _CoinFunding, found: Payments) -> None:
        if len(found[0]):
            coin.payments = on_the_minute(
                np.append(found[0], coin.payments[0]), np.append(found[1], coin.payments[1])
            )
            if self._archive:
                self._archive.add(market.base, found)

    async def _by_time(self, market: Market, first_ms: int, last_ms: int) -> list[dict[str, Any]]:
        """Ask for a range, and then for what lies beside each full page: venues cut it at either end."""
        rows: list[dict[str, Any]] = []
        ranges = [(first_ms, last_ms)]
        while ranges:
            first_ms, last_ms = ranges.pop()
            page = await self._page(market, first_ms, {self._client.venue.funding_end: last_ms})
            rows += page
            times = [row["timestamp"] for row in page if first_ms <= (row["timestamp"] or 0) <= last_ms]
            if len(times) >= _FULL_PAGE_ROWS:
                sides = (first_ms, min(times) - MINUTE_MS), (max(times) + MINUTE_MS, last_ms)
                ranges += [
                    side for side in sides if side[0] <= (side[1] + MINUTE_MS // 2) // HOUR_MS * HOUR_MS
                ]
        return rows

    async def _by_page(self, market: Market, first_ms: int, last_ms: int) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        for number in range(1, _MOST_PAGES):
            page = await self._page(market, None, {"pageNo": number})
            rows += page
            if len(page) < _FULL_PAGE_ROWS or (page[0]["timestamp"] or 0) <= first_ms:
                break
        return rows

    async def _page(self, market: Market, since: int | None, params: dict[str, int]) -> list[dict[str, Any]]:
        """Oldest first."""
        api, limit = self._client.api, self._client.venue.funding_rows
        request = partial(api.fetch_funding_rate_history, market.symbol, since, limit, params)
        return await self._client.retries.few_tries(request)
