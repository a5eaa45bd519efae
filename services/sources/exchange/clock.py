"""The exchange's time, which alone decides when a bar has closed."""

import asyncio
import time
from collections import deque

from models.arrays import Floats
from services.core.times import SECOND_MS
from services.sources.exchange.candles import CandleReader, Span, row_times
from services.sources.exchange.client import local_ms
from services.sources.exchange.coins import Market
from services.sources.exchange.faults import Remedy, RequestFault
from services.sources.exchange.throttle import Priority, priority

GRACE_MS = 5 * SECOND_MS
"""A candle can still change just after its end."""

_QUIET_BARS = 3
_PROBE_BARS = 12
_DAY_FILE_READINGS = 10
_HEADER_LAG_MS = 5 * SECOND_MS


class ExchangeClock:
    """Reads the time endpoint. Without one, it takes the replies' Date header, as far as candles agree."""

    def __init__(self, reader: CandleReader, probes: list[Market]) -> None:
        self._reader, self._client = reader, reader.client
        self._probes = deque(probes)
        self.has_endpoint: bool | None = None if self._client.api.has.get("fetchTime") else False
        self._newest_by_market: dict[Market, int] = {}
        self._readings = 0
        self._read_at = 0.0
        self._reading = asyncio.Lock()
        self._speeds = deque([1.0], maxlen=2)
        self.now_ms = 0
        """At the latest reading."""

    @property
    def closed_ms(self) -> int:
        """The newest bar whose grace period is over."""
        interval_ms = self._reader.interval_ms
        return (self.now_ms - GRACE_MS) // interval_ms * interval_ms - interval_ms

    def seconds_until_closed(self, bar_ms: int) -> float:
        """On this computer's clock, and negative once it is past. Allows for a replay that runs fast."""
        remaining_ms = bar_ms + self._reader.interval_ms + GRACE_MS - self.now_ms
        # The smaller of two speeds, so that a jump is not taken for one.
        speed = max(min(self._speeds), 1.0)
        return remaining_ms / SECOND_MS / speed - self.age_s

    @property
    def age_s(self) -> float:
        """Of the latest reading."""
        return time.monotonic() - self._read_at

    async def read(self) -> None:
        """Update `now_ms`. Two callers at once share one reading."""
        readings = self._readings
        async with self._reading:
            if self._readings == readings:
                with priority(Priority.URGENT):
                    await self._read()

    async def _read(self) -> None:
        now_ms = await self._from_endpoint() or await self._from_candles()
        read_at = time.monotonic()
        if self._readings and read_at > self._read_at:
            self._speeds.append((now_ms - self.now_ms) / SECOND_MS / (read_at - self._read_at))
        self._readings += 1
        self.now_ms, self._read_at = now_ms, read_at
        self._client.offset_ms = now_ms - local_ms()

    async def _from_endpoint(self) -> int | None:
        if self.has_endpoint is None:
            now_ms = await self._client.optional(self._ask_time)
            self.has_endpoint = now_ms is not None
            return now_ms
        return await self._client.retries.until_answered(self._ask_time) if self.has_endpoint else None

    async def _ask_time(self) -> int:
        now_ms = await self._client.api.fetch_time()
        if not isinstance(now_ms, int) or not 0 < now_ms < 10**13:
            raise RequestFault("did not tell its time", Remedy.ASK_OTHERWISE)
        return now_ms

    async def _from_candles(self) -> int:
        # A day's file is too large to fetch at every reading.
        rests = self._client.venue.files_by_date and self._readings % _DAY_FILE_READINGS
        if not (rests and self._agrees_with_header()):
            for _ in range(1 if self._readings else len(self._probes)):
                await self._client.retries.until_answered(self._look_at_candles)
        if self._newest_ms is None or self._agrees_with_header():
            return self._header_ms()
        # All that is certain is that the newest candle has begun.
        return self._newest_ms + self._reader.interval_ms // 2

    def _header_ms(self) -> int:
        return local_ms() + self._client.header_offset_ms

    def _agrees_with_header(self) -> bool:
        if self._newest_ms is None:
            return False
        return -_HEADER_LAG_MS <= self._header_ms() - self._newest_ms < _QUIET_BARS * self._reader.interval_ms

    async def _look_at_candles(self) -> None:
        self._probes.rotate(-1)
        market, interval_ms = self._probes[-1], self._reader.interval_ms
        if not self._client.venue.needs_since:
            self._note(market, await self._reader.newest(market))
            return
        while True:
            around_ms = max(self._header_ms(), self._newest_ms or 0) // interval_ms * interval_ms
            span = Span(around_ms - _QUIET_BARS * interval_ms, around_ms + _PROBE_BARS * interval_ms)
            for page in reversed(self._reader.pages(span)):
                self._note(market, await self._reader.page(market, page))
            if (self._newest_ms or 0) < span.last_ms:
                return

    def _note(self, market: Market, rows: Floats) -> None:
        if len(times := row_times(rows)):
            self._newest_by_market[market] = int(times.max())

    @property
    def _newest_ms(self) -> int | None:
        return max(self._newest_by_market.values(), default=None)
