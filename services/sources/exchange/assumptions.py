"""Tries each thing that lassowatch assumes about a venue, through the same code that watches it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

import ccxt
import numpy as np

from services.core.errors import UserError
from services.core.funding import LONGEST_PERIOD_MS
from services.core.times import DAY_MS, HOUR_MS, SECOND_MS, duration, iso
from services.sources.exchange.candles import CandleReader, Candles, Span
from services.sources.exchange.catalog import catalog_of
from services.sources.exchange.client import Client, connect, local_ms
from services.sources.exchange.coins import Market
from services.sources.exchange.faults import RequestFault
from services.sources.exchange.funding import FundingReader
from services.sources.exchange.loops import run_to_end
from services.sources.exchange.quotes import QuoteReader
from services.sources.exchange.session import MarketSession
from services.sources.exchange.timing import Timing
from services.sources.spec import ExchangeSource

CCXT_VERSION: str = ccxt.__version__

_IMPATIENT = Timing(give_up_s=10)
_LARGEST_MOVE = 0.2
"""Between the newest close and a quote."""
_LARGEST_RATE = 0.05
_TURNOVER_FACTOR = 3
_FULL_SHARE = 0.9
_FUNDING_DAYS = 80
_FURTHEST_BARS = 2_000


class CheckOutcome(StrEnum):
    HELD = "ok"
    FAILED = "FAILED"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class CheckResult:
    subject: str
    outcome: CheckOutcome
    detail: str
    seconds: float


class _Mismatch(Exception):
    """The venue answered, but not as is assumed."""


class _NotApplicable(Exception):
    pass


def check_venue(
    source: ExchangeSource, tell: Callable[[CheckResult], None], timing: Timing = _IMPATIENT
) -> bool:
    """Tells each result as it comes, and returns whether all held."""

    async def run() -> bool:
        async with connect(source, timing) as client:
            checks, held = _Checks(source, client), True
            for check in checks.in_order():
                result = await _tried(check)
                tell(result)
                held &= result.outcome is not CheckOutcome.FAILED
                if not held and check in (checks.markets, checks.clock):
                    break
                client.retries.clear_fault()
            return held

    return run_to_end(run())


async def _tried(check: Callable[[], Awaitable[str]]) -> CheckResult:
    began = time.monotonic()
    try:
        outcome, detail = CheckOutcome.HELD, await check()
    except _NotApplicable as reason:
        outcome, detail = CheckOutcome.SKIPPED, str(reason)
    except RequestFault as fault:
        outcome, detail = CheckOutcome.FAILED, f"the venue {fault}"
    except (_Mismatch, UserError) as error:
        outcome, detail = CheckOutcome.FAILED, str(error)
    return CheckResult(check.__name__, outcome, detail, time.monotonic() - began)


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise _Mismatch(otherwise)


class _Checks:
    """Each check returns what it saw, or raises. One coin stands for all: the first named, or else BTC."""

    _session: MarketSession
    _market: Market

    def __init__(self, source: ExchangeSource, client: Client) -> None:
        self._source, self._client = source, client
        self._reader = CandleReader(client, source.interval)
        self._interval_ms = self._reader.interval_ms
        self._turnover: float | None = None
        self._candles: Candles | None = None

    def in_order(self) -> list[Callable[[], Awaitable[str]]]:
        return [
            self.markets,
            self.clock,
            self.tickers,
            self.candles,
            self.paging,
            self.volume,
            self.quotes,
            self.funding,
        ]

    async def markets(self) -> str:
        await self._client.start()
        self._session = session = MarketSession(self._source, self._reader)
        trading = {market.base: market for market in session.trading()}
        _require(trading, f"nothing is trading in {session.quote}")
        named = session.resolve(self._source.symbols)
        self._market = trading[next(coin for coin in (*named, "BTC", *trading) if coin in trading)]
        others = sum(not market.is_crypto for market in trading.values())
        count = f"{len(trading):,} in {session.quote}, {others:,} of them not crypto"
        lot = f"lots of {self._market.lot:g}" if self._market.lot else "no lot size"
        return f"{count}; {self._market.symbol} has {lot}"

    async def clock(self) -> str:
        clock = self._session.clock
        await clock.read()
        how = "its time endpoint" if clock.has_endpoint else "its replies' dates and candles"
        skew_s = (clock.now_ms - local_ms()) / SECOND_MS
        return f"{iso(clock.now_ms // SECOND_MS * SECOND_MS)} by {how}, {skew_s:+,.1f} s from this computer"

    async def tickers(self) -> str:
        if not self._client.api.has.get("fetchTickers"):
            raise _NotApplicable("ccxt reads no list of tickers here, so coins are ranked by their candles")
        turnover = await self._session.ticker_turnover()
        self._turnover = turnover.get(self._market.symbol)
        _require(self._turnover, f"no turnover came for {self._market.symbol}")
        top = catalog_of(self._session, turnover).top(self._session.quote, 5)
        return f"turnover for {sum(map(bool, turnover.values())):,} markets; most traded: {', '.join(top)}"

    async def candles(self) -> str:
        """The newest closed bars are there, on the UTC grid."""
        span = self._session.newest(min(max(DAY_MS // self._interval_ms, 2), 1_440))
        candles = await self._session.downloader.fetch_ahead(self._market.base, span, share=False)
        self._candles = candles
        _require(not len(candles.off_grid), f"{len(candles.off_grid)} do not begin on the UTC grid")
        _require(span.last_ms in candles.times, f"the newest closed bar, {iso(span.last_ms)}, is missing")
        return f"{len(candles.times):,} came of the newest {span.bars(self._interval_ms):,} bars"

    async def paging(self) -> str:
        """A full page from well back comes whole, and a second request across its end agrees with it."""
        reach = self._session.newest(min(2 * self._reader.page_bars, _FURTHEST_BARS))
        page = self._reader.pages(reach)[:2][-1]
        whole, bars = await self._page(page), page.bars(self._interval_ms)
        asked = f"{bars:,} bars from {iso(page.first_ms)}"
        _require(len(whole.times) >= _FULL_SHARE * bars, f"{len(whole.times):,} came of {asked}")
        for end_ms in (page.first_ms, page.last_ms):
            _require(end_ms in whole.times, f"{iso(end_ms)} is missing from {asked}")
        again = await self._page(Span(page.last_ms, page.last_ms))
        _require(list(again.closes) == [whole.closes[-1]], f"two requests disagree on {iso(page.last_ms)}")
        return f"{len(whole.times):,} came of {asked}, in one request"

    async def volume(self) -> str:
        """Candles count coins, and not contracts or money."""
        if self._candles is None or not len(self._candles.times) or not self._turnover:
            raise _NotApplicable("it needs both candles and tickers")
        daily = np.mean(self._candles.volumes * self._candles.closes) * DAY_MS / self._interval_ms
        said = f"a day's candles add up to {daily:,.0f}, and the ticker says {self._turnover:,.0f}"
        _require(1 / _TURNOVER_FACTOR < daily / self._turnover < _TURNOVER_FACTOR, said)
        return said

    async def quotes(self) -> str:
        coin = self._market.base
        quote = (await QuoteReader(self._session).read([coin])).get(coin)
        if quote is None:
            raise _Mismatch(f"no current price came for {coin}")
        if self._candles is None or not len(self._candles.closes):
            return f"{coin} at {quote.price:g}"
        said = f"{coin} at {quote.price:g}, after a close of {self._candles.closes[-1]:g}"
        _require(abs(quote.price / self._candles.closes[-1] - 1) < _LARGEST_MOVE, said)
        return said

    async def funding(self) -> str:
        """Payments fall on the hour, leave no hole across pages, and are shares per payment."""
        reader, now_ms = FundingReader(self._session), self._session.clock.now_ms
        if not reader.is_offered:
            raise _NotApplicable(
                "ccxt reads none here" if self._client.venue.perpetuals else "this is a spot market"
            )
        times, rates = await reader.fetch(self._market, now_ms - _FUNDING_DAYS * DAY_MS, now_ms)
        _require(len(times), f"no payment came for the last {_FUNDING_DAYS} days")
        gaps = np.diff([*times, now_ms - HOUR_MS])
        _require(not (times % HOUR_MS).any(), "not all payments are on the hour")
        _require(
            gaps.max() <= LONGEST_PERIOD_MS,
            f"none for {duration(gaps.max())} after {iso(times[gaps.argmax()])}",
        )
        _require(
            np.abs(rates).max() < _LARGEST_RATE, f"a rate of {np.abs(rates).max():g} is no share of the value"
        )
        return (
            f"{len(times):,} payments since {iso(times[0])}, the newest {rates[-1]:+.4%} at {iso(times[-1])}"
        )

    async def _page(self, span: Span) -> Candles:
        rows = await self._client.retries.few_tries(lambda: self._reader.page(self._market, span))
        return self._reader.checked([rows], span)
