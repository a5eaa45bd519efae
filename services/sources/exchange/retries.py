"""What is tried again, when, and for how long: the one home of the exchange source's retries."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf
from typing import TypeVar

from services.core.errors import UserError
from services.core.times import SECOND_MS, duration
from services.sources.exchange.bans import save_ban, standing_ban
from services.sources.exchange.faults import Remedy, RequestFault, fault_from
from services.sources.exchange.throttle import Throttle
from services.sources.exchange.timing import Timing
from services.sources.spec import ExchangeSource

_Result = TypeVar("_Result")
Request = Callable[[], Awaitable[_Result]]

LATE_TRIES = 2
"""How often a watchlist's bar waits for a late candle before it is sealed with a hole."""

_OPTIONAL_TRIES = 3
_COIN_TRIES = 4
_THROTTLED_DOUBLINGS = 3
_MOST_DOUBLINGS = 20
_log = logging.getLogger(__name__)


class BackOff:
    """When to ask again for something that has not come. Each wait is twice the one before."""

    def __init__(self, first_s: float, longest_s: float) -> None:
        self._first_s, self._longest_s = first_s, longest_s
        self._waits, self._due_at = 0, inf

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def schedule(self) -> None:
        self._due_at = time.monotonic() + _doubled(self._first_s, self._waits, self._longest_s)
        self._waits += 1

    def clear(self) -> None:
        self._waits, self._due_at = 0, inf


class Retries:
    """Runs the requests to one exchange. A failure pauses them all, for longer with each one in a row."""

    def __init__(self, source: ExchangeSource, name: str, throttle: Throttle, timing: Timing) -> None:
        self._source, self._name, self._throttle, self._timing = source, name, throttle, timing
        self.gives_up = True
        """Whether trouble that lasts too long ends in a UserError."""
        self.waits_when_told = False
        """Whether a ban or maintenance, which shows that the exchange is there, ends the giving up."""
        self.fault: RequestFault | None = None
        """The latest, until a request succeeds."""
        self._uncounted_fault: RequestFault | None = None
        self._failing_since = 0.0
        self._failures = 0

    @property
    def failing_s(self) -> float:
        return time.monotonic() - self._failing_since if self.fault else 0.0

    def recall_ban(self) -> None:
        """Pause for what is left of a ban that an earlier run was given."""
        if ban := standing_ban(self._source):
            self._failed(ban)

    async def once(self, request: Request[_Result]) -> _Result:
        """One try. Raises RequestFault, or UserError where waiting is of no use."""
        try:
            result = await request()
        except Exception as error:
            fault = fault_from(error)
            self._failed(fault)
            raise fault from None
        self.clear_fault()
        return result

    async def uncounted(self, request: Request[_Result], timeout_s: float | None = None) -> _Result:
        """One try whose outcome says nothing about the exchange's health. Only a ban or a block counts."""
        try:
            async with asyncio.timeout(timeout_s):
                result = await request()
        except Exception as error:
            fault = fault_from(error)
            if fault.remedy in (Remedy.SLOW_DOWN, Remedy.NONE):
                self._uncounted_fault = fault
                self._failed(fault)
            raise fault from None
        if self.fault and self.fault is self._uncounted_fault:
            self.clear_fault()
        return result

    async def few_tries(self, request: Request[_Result]) -> _Result:
        """A few tries `uncounted`, for what the prices can do without. Raises the last RequestFault."""
        failures = 0
        while True:
            try:
                return await self.uncounted(request)
            except RequestFault as fault:
                failures += fault.remedy is not Remedy.SLOW_DOWN
                if failures == _OPTIONAL_TRIES or fault.remedy is Remedy.ASK_OTHERWISE:
                    raise
            await asyncio.sleep(_doubled(self._timing.retry_s, failures, self._timing.longest_retry_s))

    async def until_answered(self, request: Request[_Result], refusable: bool = False) -> _Result:
        """Try until it works, or it is time to give up. If `refusable`, a refusal raises RequestFault."""
        while True:
            try:
                return await self.once(request)
            except RequestFault as fault:
                if refusable and fault.remedy is Remedy.ASK_OTHERWISE:
                    raise

    async def optional(self, request: Request[_Result], another: Request[object]) -> _Result | None:
        """None if this request cannot be had from an exchange that answers `another`."""
        for attempt in range(2 * _OPTIONAL_TRIES):
            if attempt == _OPTIONAL_TRIES:
                await another()
            try:
                return await self.once(request)
            except RequestFault as fault:
                if fault.remedy is Remedy.ASK_OTHERWISE:
                    break
        self.clear_fault()
        return None

    async def for_coin(
        self,
        request: Request[_Result],
        another: Request[object],
        after_fault: Callable[[RequestFault], Awaitable[_Result | None]],
    ) -> _Result:
        """Try until it works. Raises RequestFault only when it keeps failing while `another` succeeds.

        Both requests go through `once` themselves. `after_fault` may give a result in place of the reply.
        """
        strikes, first_strike = 0, 0.0
        while True:
            try:
                return await request()
            except RequestFault as fault:
                if (result := await after_fault(fault)) is not None:
                    return result
                if fault.remedy is Remedy.SLOW_DOWN or not await _succeeds(another):
                    strikes = 0
                    continue
                strikes += 1
                first_strike = time.monotonic() if strikes == 1 else first_strike
                if strikes >= _COIN_TRIES and time.monotonic() - first_strike >= self._timing.coin_patience_s:
                    raise
            await asyncio.sleep(self._timing.retry_s * strikes)

    def clear_fault(self) -> None:
        """End the run of failures, as the exchange has answered."""
        # A reply that was already on its way says nothing about a ban that began since.
        if not (self.fault and self.fault.wait_s and self._throttle.pause_s):
            self.fault, self._failures = None, 0

    def _failed(self, fault: RequestFault) -> None:
        _log.info("%s %s", self._name, fault)
        if fault.remedy is Remedy.NONE:
            raise UserError(f"{self._name} {fault}.") from fault
        if fault.remedy is Remedy.SLOW_DOWN and fault.wait_s:
            save_ban(self._source, fault)
        if self.waits_when_told and fault.remedy in (Remedy.SLOW_DOWN, Remedy.WAIT):
            self.gives_up = False
        if self.fault is None:
            self._failing_since = time.monotonic()
        # Requests that were under way together fail together, and count as one failure.
        if not self._throttle.pause_s:
            self._failures += 1
        pause_s = max(fault.wait_s, self._back_off_s(fault))
        if self.fault is None or pause_s >= self._throttle.pause_s:
            self.fault = fault
            self._throttle.pause(pause_s)
        if self.gives_up:
            self._give_up_in_time(fault)

    def _back_off_s(self, fault: RequestFault) -> float:
        doublings = max(self._failures - 1, 0)
        if fault.remedy is Remedy.SLOW_DOWN and not fault.wait_s:
            doublings += _THROTTLED_DOUBLINGS
        pause_s = _doubled(self._timing.retry_s, doublings, self._timing.longest_retry_s)
        return min(pause_s, self._timing.give_up_s - self.failing_s) if self.gives_up else pause_s

    def _give_up_in_time(self, fault: RequestFault) -> None:
        if fault.wait_s > self._timing.give_up_s:
            raise UserError(f"{self._name} {fault}. Try again in {in_words(fault.wait_s)}.") from fault
        if self.failing_s >= self._timing.give_up_s:
            raise UserError(f"{self._name} {fault}. Gave up after {in_words(self.failing_s)}.") from fault


def in_words(seconds: float) -> str:
    return duration(round(seconds) * SECOND_MS)


def _doubled(first_s: float, doublings: int, longest_s: float) -> float:
    return min(first_s * 2.0 ** min(doublings, _MOST_DOUBLINGS), longest_s)


async def _succeeds(request: Request[object]) -> bool:
    with suppress(RequestFault):
        await request()
        return True
    return False
