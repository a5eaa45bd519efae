"""The live feed: history first, then a poll after each close."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from services.core.alerts import Severity
from services.core.events.feed import BarsOutOfReach, CoinsGone, OffGridCandles, PastRewritten
from services.core.prices import Prices
from services.sources.exchange.archive import FundingArchive
from services.sources.exchange.candles import CandleReader, Candles, Span
from services.sources.exchange.client import connect
from services.sources.exchange.download import tabulate
from services.sources.exchange.funding import FundingReader
from services.sources.exchange.health import FeedHealth
from services.sources.exchange.held import HeldCoins
from services.sources.exchange.history import load_history, off_grid_times
from services.sources.exchange.loops import run_until, together
from services.sources.exchange.quotes import QuoteReader
from services.sources.exchange.retries import LATE_TRIES, BackOff
from services.sources.exchange.sealed_bars import MEMORY_BARS, OVERLAP_BARS, SealedBars
from services.sources.exchange.session import MAX_CATCH_UP_BARS, MarketSession
from services.sources.exchange.timing import Timing
from services.sources.feed import Corrected, Held, Sealed, Update
from services.sources.spec import ExchangeSource

_CATCH_UP_PAGES = 3
_REPORT_S = 0.1


class ExchangeFeed:
    """An exchange's bars, the book's coins, quotes and funding, for as long as it runs.

    `stored` fixes the coins and holds the bars already sealed. Those missed since then come as news.
    Only a first start with no coin held gives up, when it has found no sign of the exchange within a minute.
    """

    def __init__(
        self, source: ExchangeSource, stored: Prices | None = None, timing: Timing | None = None
    ) -> None:
        self._source, self._timing = source, timing or Timing()
        self._stored = stored if stored is not None and len(stored) else None

    def run(self, emit: Callable[[Update], None], stop: Event, held: Held = dict) -> None:
        run_until(self._watch(emit, held), stop)

    async def _watch(self, emit: Callable[[Update], None], held: Held) -> None:
        async with connect(self._source, self._timing) as client:
            reader = CandleReader(client, self._source.interval)
            sealed = None if self._stored is None else SealedBars(self._stored)
            health = FeedHealth(emit, client, sealed, reader.interval_ms)
            client.retries.gives_up, client.retries.waits_when_told = sealed is None, True

            async def report() -> None:
                while True:
                    health.holds_coins = bool(held())
                    client.retries.gives_up &= not health.holds_coins
                    health.update()
                    await asyncio.sleep(_REPORT_S)

            async def follow() -> None:
                client.expect(held())
                await client.start()
                client.retries.gives_up = False
                session = MarketSession(self._source, reader)
                await session.clock.read()
                health.clock = session.clock
                funding = FundingReader(session, FundingArchive(self._source, session.quote))
                coins = HeldCoins(session, funding, held)
                await together(
                    coins.run(emit),
                    self._follow_watchlist(session, coins, funding, health, emit),
                    QuoteReader(session).run(
                        lambda: health.sealed.assets if health.sealed else (), held, emit, health.quoted
                    ),
                )

            await together(report(), follow())

    async def _follow_watchlist(
        self,
        session: MarketSession,
        held: HeldCoins,
        funding: FundingReader,
        health: FeedHealth,
        emit: Callable[[Update], None],
    ) -> None:
        client, history = session.client, self._stored
        with suppress(TimeoutError):
            async with asyncio.timeout(client.timing.coin_patience_s):
                await held.caught_up.wait()
        if history is None:
            history = await load_history(session, health.loading, health.warn)
            emit(Sealed(history, news=False))
            health.sealed = SealedBars(history)
            health.polled(has_new=True, behind=False)
        else:
            for caution in client.venue.cautions(
                client.request_s, len(history.assets), history.interval_ms, 0
            ):
                health.warn(caution)
        assert health.sealed is not None
        polling = _Poller(session, held, health.sealed, health, emit).run(at_once=self._stored is not None)
        terms = funding.follow(history.assets, int(history.times[0]), emit)
        del history  # It can be large, and this function never returns.
        await together(polling, terms)


class _Poller:
    """Asks for the watchlist's candles after each close, and seals them."""

    def __init__(
        self,
        session: MarketSession,
        held: HeldCoins,
        sealed: SealedBars,
        health: FeedHealth,
        emit: Callable[[Update], None],
    ) -> None:
        self._session, self._held, self._sealed = session, held, sealed
        self._health, self._emit = health, emit
        self._client, self._clock, self._timing = session.client, session.clock, session.client.timing
        self._name, self._interval_ms = session.client.venue.name, sealed.interval_ms
        self._asked_ms = sealed.last_ms
        """The newest bar asked for. It runs ahead of those sealed while the exchange has no candles."""
        self._off_grid_told_ms = 0
        self._absent: set[str] = set()

    async def run(self, at_once: bool) -> None:
        again = BackOff(self._timing.late_s, self._timing.longest_retry_s)
        while True:
            closed_ms = self._clock.closed_ms
            if at_once or closed_ms > self._asked_ms or again.is_due:
                self._held.ask()
                await self._catch_up(closed_ms)
                if self._sealed.last_ms < closed_ms:
                    again.schedule()
                else:
                    again.clear()
                at_once = False
            # Never a whole bar at once: this computer may sleep, and the exchange's clock may jump.
            due_s = self._clock.seconds_until_closed(self._asked_ms + self._interval_ms)
            await asyncio.sleep(min(max(due_s, self._timing.clock_s / 20), self._timing.clock_s))
            await self._clock.read()
            self._asked_ms = max(min(self._asked_ms, self._clock.closed_ms), self._sealed.last_ms)

    async def _catch_up(self, closed_ms: int) -> None:
        """Poll up to `closed_ms` in pieces, so that a long absence shows progress and is saved as it goes."""
        self._skip_beyond_reach()
        from_ms, sealed_ms = self._asked_ms, self._sealed.last_ms
        recently_traded = self._sealed.traded(OVERLAP_BARS)
        piece_ms = (_CATCH_UP_PAGES * self._session.reader.page_bars - OVERLAP_BARS) * self._interval_ms
        while True:
            if closed_ms - from_ms > MEMORY_BARS * self._interval_ms:
                share = (self._asked_ms - from_ms) / (closed_ms - from_ms)
                self._health.loading(f"Catching up with {self._name}", share)
            await self._poll(min(self._asked_ms + piece_ms, closed_ms))
            if self._asked_ms >= closed_ms:
                break
        # After the poll, as a list of markets is slow to come and alerts must not wait for it.
        await self._client.refresh_markets(self._timing.markets_s)
        self._report_absent(recently_traded)
        last_ms = self._sealed.last_ms
        self._health.polled(has_new=last_ms > sealed_ms, behind=last_ms < closed_ms)

    def _skip_beyond_reach(self) -> None:
        first_ms = self._session.newest(MAX_CATCH_UP_BARS).first_ms
        if self._asked_ms + self._interval_ms < first_ms:
            self._asked_ms = first_ms - self._interval_ms
            self._health.notice(
                BarsOutOfReach(self._name, first_ms), [], Severity.MINOR, self._sealed.last_ms
            )

    async def _poll(self, last_ms: int) -> None:
        sealed, downloader = self._sealed, self._session.downloader
        traded, sealed_ms = sealed.traded(MEMORY_BARS), sealed.last_ms
        # A gap in all coins is asked for again only as long as it is recent.
        floor_ms = min(self._asked_ms, last_ms) - (MEMORY_BARS - 1) * self._interval_ms
        spans = {
            coin: Span(min(max(first_ms, floor_ms), last_ms), last_ms)
            for coin, first_ms in sealed.recheck_from().items()
            if traded[coin] or not self._is_halted(coin)
        }
        found = await downloader.fetch(spans)
        await self._wait_for_late(found, spans, last_ms)
        fetched = tabulate(found, sealed.assets, self._interval_ms)
        rewritten = sealed.suspend_rewritten(fetched)
        corrections, new = sealed.enter(fetched)
        self._asked_ms = max(last_ms, sealed.last_ms)
        if len(corrections):
            self._emit(Corrected(corrections))
        if len(new):
            self._emit(Sealed(new, news=True))
        if rewritten:
            self._health.notice(PastRewritten(self._name), rewritten, Severity.MAJOR)
        self._report_off_grid(found, sealed_ms)

    async def _wait_for_late(self, found: dict[str, Candles], spans: dict[str, Span], last_ms: int) -> None:
        """Give a moment to coins that trade in every bar, but lack the newest one that others have."""
        traded = self._sealed.traded(OVERLAP_BARS)
        for _ in range(LATE_TRIES):
            lacking = [coin for coin, candles in found.items() if last_ms not in candles.times[-1:]]
            late = [coin for coin in lacking if traded[coin] == OVERLAP_BARS and not self._is_halted(coin)]
            if not late or len(lacking) == len(found):
                return
            await asyncio.sleep(self._timing.late_s)
            again = await self._session.downloader.fetch({coin: spans[coin] for coin in late})
            found |= {coin: new for coin, new in again.items() if len(new.times) > len(found[coin].times)}

    def _is_halted(self, coin: str) -> bool:
        market = self._session.downloader.market(coin)
        return market is not None and not market.active

    def _report_off_grid(self, found: dict[str, Candles], sealed_ms: int) -> None:
        times = off_grid_times(found, sealed_ms)
        if times and self._asked_ms - self._off_grid_told_ms > MEMORY_BARS * self._interval_ms:
            self._off_grid_told_ms = self._asked_ms
            self._health.notice(OffGridCandles(self._name, len(times), min(times)), [], Severity.MINOR)

    def _report_absent(self, recently_traded: dict[str, int]) -> None:
        """Give notice of coins that have just gone. One that was gone at the last start has had its own."""
        absence = self._session.downloader.absence
        reasons = {coin: reason for coin in self._sealed.assets if (reason := absence(coin))}
        if gone := [coin for coin in reasons if coin not in self._absent and recently_traded[coin]]:
            self._health.notice(CoinsGone(self._name, reasons[gone[0]]), gone, Severity.MINOR)
        self._absent, self._health.absent = set(reasons), list(reasons)
