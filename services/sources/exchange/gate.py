"""Every request to one exchange waits here for its turn, so that the pace holds for all coins at once."""

import asyncio
import time
from contextlib import nullcontext
from contextvars import ContextVar

urgent = ContextVar("urgent", default=False)
"""Set by a task that serves the book. Its requests pass those of the watchlist."""


class Gate:
    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._paused_until = 0.0
        self._next_turn = 0.0
        self._turns = asyncio.Lock()
        self._ordinary = asyncio.Lock()
        """Lets one ordinary request at a time into the queue for turns."""

    @property
    def pause_s(self) -> float:
        """What is left of the pause."""
        return max(self._paused_until - time.monotonic(), 0.0)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def take_turn(self, cost_s: float) -> None:
        async with nullcontext() if urgent.get() else self._ordinary, self._turns:
            while (wait_s := max(self.pause_s, self._next_turn - time.monotonic())) > 0:
                await asyncio.sleep(wait_s)
            self._next_turn = time.monotonic() + cost_s * self._pace
