"""Every request to one exchange waits here for its turn, so that the pace holds for all coins at once."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from enum import Enum

from services.sources.exchange.allowance import AllowanceMeter


class Priority(Enum):
    """Each value is the share of an allowance that such requests may fill."""

    URGENT = 1.0
    """The book's coins, quotes and the clock. These pass the others in the queue."""
    ORDINARY = 0.92
    IDLE = 0.35
    """Leaves room for a poll of the watchlist."""


_priority = ContextVar("priority", default=Priority.ORDINARY)


@contextmanager
def priority(level: Priority) -> Iterator[None]:
    """For the requests made, and the tasks started, in the block."""
    token = _priority.set(level)
    try:
        yield
    finally:
        _priority.reset(token)


class Throttle:
    def __init__(self, pace: float, meter: AllowanceMeter | None) -> None:
        self._pace, self._meter = pace, meter
        self._paused_until = 0.0
        self._next_turn = 0.0
        self._turns = asyncio.Lock()
        self._admissions = {Priority.ORDINARY: asyncio.Lock(), Priority.IDLE: asyncio.Lock()}
        """Each lets one request at a time into the queue for turns."""

    @property
    def pause_s(self) -> float:
        """What is left of the pause."""
        return max(self._paused_until - time.monotonic(), 0.0)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def take_turn(self, cost_s: float, weight: float) -> None:
        """The next request follows no sooner than `cost_s` later."""
        level = _priority.get()
        async with self._admissions.get(level, nullcontext()):
            while wait_s := await self._try_turn(cost_s, weight, level):
                await asyncio.sleep(wait_s)

    async def _try_turn(self, cost_s: float, weight: float, level: Priority) -> float:
        """Zero if the turn is taken. Otherwise, the seconds until the allowance has room."""
        async with self._turns:
            while (wait_s := max(self.pause_s, self._next_turn - time.monotonic())) > 0:
                await asyncio.sleep(wait_s)
            if not (wait_s := self._meter.spend(weight, level.value) if self._meter and weight else 0):
                self._next_turn = time.monotonic() + cost_s * self._pace
            return wait_s
