"""Every request to one exchange waits here for its turn, so that the pace holds for all coins at once."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from enum import Enum

from services.sources.exchange.venues import Allowance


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


class Gate:
    def __init__(self, pace: float, allowance: Allowance | None) -> None:
        self._pace, self._allowance = pace, allowance
        self._paused_until = 0.0
        self._next_turn = 0.0
        self._spent: deque[tuple[float, float]] = deque()
        """When each recent request stops counting against the allowance, and its weight."""
        self._turns = asyncio.Lock()
        self._lobbies = {Priority.ORDINARY: asyncio.Lock(), Priority.IDLE: asyncio.Lock()}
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
        async with self._lobbies.get(level, nullcontext()):
            while not await self._try_turn(cost_s, weight, level):
                await asyncio.sleep(self._room_in_s(weight, level))

    async def _try_turn(self, cost_s: float, weight: float, level: Priority) -> bool:
        async with self._turns:
            while (wait_s := max(self.pause_s, self._next_turn - time.monotonic())) > 0:
                await asyncio.sleep(wait_s)
            if self._room_in_s(weight, level):
                return False
            now = time.monotonic()
            self._next_turn = now + cost_s * self._pace
            if self._allowance and weight:
                self._spent.append((now + self._allowance.window_s * self._pace, weight))
            return True

    def _room_in_s(self, weight: float, level: Priority) -> float:
        """How long until the allowance has room for this request."""
        if not (self._allowance and weight):
            return 0.0
        now = time.monotonic()
        while self._spent and self._spent[0][0] <= now:
            self._spent.popleft()
        excess = weight + sum(spent for _, spent in self._spent) - level.value * self._allowance.weight
        free_at = now
        for ends_at, spent in self._spent:
            if excess <= 0:
                break
            excess, free_at = excess - spent, ends_at
        return free_at - now
