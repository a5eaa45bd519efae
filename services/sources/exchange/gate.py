"""Every request to one exchange passes here, so that pace, back-off and bans hold for all coins at once."""

import asyncio
import logging
import time

from services.core.errors import UserError
from services.core.times import SECOND_MS, duration
from services.sources.exchange.bans import save_ban, standing_ban
from services.sources.exchange.faults import Fault, Remedy
from services.sources.exchange.timing import Timing
from services.sources.spec import ExchangeSource

_THROTTLED_DOUBLINGS = 3
_log = logging.getLogger(__name__)


class Gate:
    def __init__(self, source: ExchangeSource, name: str, timing: Timing) -> None:
        self._source, self._timing = source, timing
        self.name = name
        self.gives_up = True
        """Whether trouble that lasts too long ends in a UserError."""
        self.waits_when_told = False
        """Whether a ban or maintenance, which shows that the exchange is there, ends the giving up."""
        self.fault: Fault | None = None
        """The latest, until a request succeeds."""
        self._failing_since = 0.0
        self._failures = 0
        self._paused_until = 0.0
        self._next_turn = 0.0
        self._turns = asyncio.Lock()

    @property
    def failing_s(self) -> float:
        return time.monotonic() - self._failing_since if self.fault else 0.0

    @property
    def pause_s(self) -> float:
        """Until the next try."""
        return max(self._paused_until - time.monotonic(), 0.0)

    def recall_ban(self) -> None:
        if ban := standing_ban(self._source):
            self.failed(ban)

    async def take_turn(self, cost_s: float) -> None:
        async with self._turns:
            while (wait_s := max(self.pause_s, self._next_turn - time.monotonic())) > 0:
                await asyncio.sleep(wait_s)
            self._next_turn = time.monotonic() + cost_s * self._timing.pace

    def succeeded(self) -> None:
        # A reply that was already on its way says nothing about a ban that began since.
        if not (self.fault and self.fault.wait_s and self.pause_s):
            self.fault, self._failures = None, 0

    def failed(self, fault: Fault) -> None:
        """Pause all requests. Raises UserError where waiting is of no use."""
        _log.info("%s %s", self.name, fault)
        if fault.remedy is Remedy.NONE:
            raise UserError(f"{self.name} {fault}.") from fault
        if fault.remedy is Remedy.SLOW_DOWN and fault.wait_s:
            save_ban(self._source, fault)
        if self.waits_when_told and fault.remedy in (Remedy.SLOW_DOWN, Remedy.WAIT):
            self.gives_up = False
        if self.fault is None:
            self._failing_since = time.monotonic()
        # Requests that were under way together fail together, and count as one failure.
        if not self.pause_s:
            self._failures += 1
        pause_s = max(fault.wait_s, self._back_off_s(fault))
        if self.fault is None or pause_s >= self.pause_s:
            self.fault, self._paused_until = fault, time.monotonic() + max(pause_s, self.pause_s)
        if self.gives_up:
            self._give_up_in_time(fault)

    def _back_off_s(self, fault: Fault) -> float:
        doublings = min(max(self._failures - 1, 0), 20)
        if fault.remedy is Remedy.SLOW_DOWN and not fault.wait_s:
            doublings += _THROTTLED_DOUBLINGS
        pause_s = min(self._timing.retry_s * 2**doublings, self._timing.longest_retry_s)
        return min(pause_s, self._timing.give_up_s - self.failing_s) if self.gives_up else pause_s

    def _give_up_in_time(self, fault: Fault) -> None:
        if fault.wait_s > self._timing.give_up_s:
            raise UserError(f"{self.name} {fault}. Try again in {in_words(fault.wait_s)}.") from fault
        if self.failing_s >= self._timing.give_up_s:
            raise UserError(f"{self.name} {fault}. Gave up after {in_words(self.failing_s)}.") from fault


def in_words(seconds: float) -> str:
    return duration(round(seconds) * SECOND_MS)
