"""The bars of the coins that the user's book needs, whatever the watchlist."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from services.core.progress import Progress
from services.sources.exchange.archive import FundingArchive
from services.sources.exchange.candles import NO_CANDLES, Candles, Span
from services.sources.exchange.client import connect
from services.sources.exchange.download import tabulate
from services.sources.exchange.faults import RequestFault
from services.sources.exchange.funding import FundingReader
from services.sources.exchange.loops import run_to_end, together
from services.sources.exchange.retries import BackOff
from services.sources.exchange.sealed_bars import MEMORY_BARS, OVERLAP_BARS
from services.sources.exchange.session import MAX_CATCH_UP_BARS, MarketSession, start_session
from services.sources.exchange.throttle import Priority
from services.sources.exchange.timing import Timing
from services.sources.feed import Held, HeldBars, first_needed, with_typed
from services.sources.spec import ExchangeSource

_TICK_S = 0.2
_CLOCK_PATIENCE = 5
"""In the watchlist's pauses between readings."""


@dataclass(eq=False)
class _HeldCoin:
    again: BackOff
    needed_ms: int = 0
    candles: Candles = NO_CANDLES
    answered: Span | None = None
    """The bars for which the exchange has said what it has."""
    asked: Span | None = None
    """The bars that were needed at the latest try."""
    failing: bool = False
    busy: bool = False


class HeldCoins:
    """Follows each held coin in a task of its own, so that none waits for another or for the watchlist."""

    def __init__(self, session: MarketSession, funding: FundingReader, held: Held) -> None:
        self._session, self._funding, self._held = session, funding, held
        self._client, self._clock, self._timing = session.client, session.clock, session.client.timing
        self._interval_ms = session.reader.interval_ms
        self._coins: dict[str, _HeldCoin] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._woken = asyncio.Event()
        self._changed_at: float | None = None
        """When the table last changed, if that is not yet sent."""
        self._seen: tuple[frozenset[str], int] = frozenset(), 0
        """The coins that are gone, and the count of payments, when last looked at."""
        self._through_ms = session.clock.closed_ms
        self.caught_up = asyncio.Event()
        """Set once the coins that were held at the start have been served."""

    async def run(self, emit: Callable[[HeldBars], None]) -> None:
        await together(self._serve(emit), self._watch_clock())

    async def load(self) -> HeldBars:
        """One round, for a command that does not stay."""
        self.ask()
        await asyncio.gather(*self._tasks)
        return self._table()

    def ask(self) -> None:
        """Start the requests that are due. The watchlist calls this first, and shares the replies."""
        closed_ms, held = self._clock.closed_ms, self._held()
        for name in self._coins.keys() - held.keys():
            del self._coins[name]
            self._changed()
        for name, wanted in held.items():
            if name not in self._coins:
                self._client.expect([name])
                self._coins[name] = _HeldCoin(BackOff(self._timing.late_s, self._timing.longest_late_s))
            coin = self._coins[name]
            needed_ms = first_needed(int(wanted), closed_ms, self._interval_ms)
            if wanted >= 0 and coin.asked and needed_ms != coin.needed_ms:
                self._changed()
            coin.needed_ms = needed_ms
            needed = Span(needed_ms, closed_ms)
            if not coin.busy and (coin.again.is_due or not _covers(coin.asked, needed)):
                self._start(name, coin, needed)
        for name, coin in self._coins.items():
            if task := self._funding.ask(name, min(coin.needed_ms, closed_ms), Priority.URGENT):
                self._keep(task)

    async def _serve(self, emit: Callable[[HeldBars], None]) -> None:
        while True:
            self._woken.clear()
            for task in [task for task in self._tasks if task.done()]:
                self._tasks.remove(task)
                task.result()
            self.ask()
            if self._is_ready():
                self._changed_at = None
                emit(self._table())
                self.caught_up.set()
            elif not self._coins:
                self.caught_up.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_S):
                    await self._woken.wait()

    async def _watch_clock(self) -> None:
        """The watchlist reads the clock too, but not while it is loading or waiting for a coin."""
        clock, clock_s = self._clock, self._timing.clock_s
        while True:
            await asyncio.sleep(_TICK_S)
            closes = clock.seconds_until_closed(clock.closed_ms + self._interval_ms) <= 0
            # A reading that succeeds would hide the failure of the candles.
            is_sound = self._client.retries.fault is None
            if self._coins and is_sound and (closes or clock.age_s > _CLOCK_PATIENCE * clock_s):
                await clock.read()

    def _is_ready(self) -> bool:
        """Whether there is news, and it has waited long enough for the coins that are still being fetched."""
        seen = self._gone_now(), self._funding.payment_count(self._coins)
        if seen != self._seen:
            self._seen = seen
            self._changed()
        if self._changed_at is None:
            return False
        waited = time.monotonic() - self._changed_at > self._session.downloader.straggler_s
        return waited or not self._tasks

    def _start(self, name: str, coin: _HeldCoin, needed: Span) -> None:
        if not _covers(coin.asked, needed):
            coin.again.clear()
        span = self._span(coin, needed)
        reply = self._session.downloader.fetch_ahead(name, span, share=coin.asked != needed)
        coin.busy = True
        self._keep(asyncio.create_task(self._take(name, coin, needed, span, reply)))

    def _keep(self, task: asyncio.Task[None]) -> None:
        task.add_done_callback(lambda _: self._woken.set())
        self._tasks.add(task)

    def _span(self, coin: _HeldCoin, needed: Span) -> Span:
        """What is not answered yet, with the newest candles and the recent holes again."""
        interval_ms, answered, last_ms = self._interval_ms, coin.answered, needed.last_ms
        if answered is None or needed.first_ms < answered.first_ms:
            first_ms = min(self._bar_of(needed.first_ms), last_ms - OVERLAP_BARS * interval_ms)
        else:
            recent = min(answered.last_ms, last_ms) - interval_ms * np.arange(MEMORY_BARS - 1, -1, -1)
            known = np.isin(recent, coin.candles.times[-MEMORY_BARS:])
            doubtful = ~known & (recent >= answered.first_ms)
            doubtful[-OVERLAP_BARS:] = True
            first_ms = int(recent[doubtful.argmax()])
        return Span(max(first_ms, self._session.newest(MAX_CATCH_UP_BARS).first_ms), last_ms)

    async def _take(
        self, name: str, coin: _HeldCoin, needed: Span, span: Span, reply: asyncio.Task[Candles]
    ) -> None:
        """Wait for the reply to `span`, store it, and plan another try if it failed or is late."""
        before = coin.candles, coin.asked
        try:
            candles = await reply
        except RequestFault:
            coin.failing = True
        else:
            oldest_ms = max(
                min(self._bar_of(needed.first_ms), span.first_ms),
                needed.last_ms - (MAX_CATCH_UP_BARS - 1) * self._interval_ms,
            )
            coin.candles = coin.candles.updated(candles, oldest_ms)
            coin.answered, coin.failing = needed, False
        coin.asked = needed
        self._through_ms = max(min(self._through_ms, self._clock.closed_ms), needed.last_ms)
        if before != (coin.candles, coin.asked):
            self._changed()
        downloader = self._session.downloader
        is_late = not downloader.absence(name) and needed.last_ms not in coin.candles.times[-1:]
        if downloader.market(name) is None:
            await self._client.refresh_markets(self._timing.listing_s)
        if coin.failing or is_late:
            coin.again.schedule()
        else:
            coin.again.clear()
        coin.busy = False

    def _bar_of(self, time_ms: int) -> int:
        return time_ms - time_ms % self._interval_ms

    def _changed(self) -> None:
        self._changed_at = time.monotonic()

    def _gone_now(self) -> frozenset[str]:
        absence = self._session.downloader.absence
        return frozenset(
            name for name, coin in self._coins.items() if coin.asked and (coin.failing or absence(name))
        )

    def _table(self) -> HeldBars:
        coins, through_ms = self._coins, self._through_ms
        first_ms = {
            name: max(coin.needed_ms, coin.asked.first_ms)
            for name, coin in coins.items()
            if coin.asked and (coin.asked.last_ms == through_ms or coin.failing)
        }
        prices = tabulate(
            {name: coin.candles for name, coin in coins.items()}, tuple(sorted(coins)), self._interval_ms
        )
        prices = replace(
            prices, funding=self._funding.table(prices.assets), lots=self._session.lots(prices.assets)
        )
        oldest_ms = self._bar_of(min([through_ms, *(coin.needed_ms for coin in coins.values())]))
        prices = prices[len(prices.until(oldest_ms - 1)) :].until(through_ms)
        return HeldBars(prices, first_ms, through_ms, self._gone_now())


def load_held_coins(
    source: ExchangeSource,
    typed: Mapping[str, int],
    held: Mapping[str, int],
    progress: Progress,
    timing: Timing | None = None,
) -> tuple[dict[str, str], HeldBars]:
    """The coin that each typed name means, and the bars of those and of the held ones."""

    async def load() -> tuple[dict[str, str], HeldBars]:
        async with connect(source, timing or Timing()) as client:
            client.expect([*typed, *held])
            session = await start_session(source, client, progress)
            coins = {name: session.resolve((name,))[0] for name in typed}
            first_ms = with_typed(held, typed, coins, session.clock.closed_ms, session.reader.interval_ms)
            funding = FundingReader(session, FundingArchive(source, session.quote))
            return coins, await HeldCoins(session, funding, lambda: first_ms).load()

    return run_to_end(load())


def _covers(asked: Span | None, needed: Span) -> bool:
    return asked is not None and asked.first_ms <= needed.first_ms and asked.last_ms == needed.last_ms
