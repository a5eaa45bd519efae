"""Counts the weight of recent requests against a venue's allowance, for all lassowatch programs together."""

import time
from contextlib import suppress

import msgspec
from filelock import FileLock

from services.core.errors import UserError
from services.sources.exchange.bans import address_file
from services.sources.exchange.venues import Allowance
from services.sources.spec import ExchangeSource

_Spent = list[tuple[float, float]]
"""When each request stops counting, in seconds since 1970, and its weight. The earliest first."""

_LOCK_WAIT_S = 1


class AllowanceMeter:
    """Keeps the weight spent in a file, which a restart or a second program reads: venues count by address.

    Where the shared file cannot be used, this program's own count serves.
    """

    def __init__(self, source: ExchangeSource, allowance: Allowance, pace: float) -> None:
        self._source, self._most, self._window_s = source, allowance.weight, allowance.window_s * pace
        self._spent: _Spent = []

    def spend(self, weight: float, share: float) -> float:
        """Count a request if it fits in that share of the allowance. Otherwise, the seconds until it will."""
        wait_s = None
        with suppress(OSError, UserError):
            path = address_file("allowance", self._source)
            with FileLock(path.with_suffix(".lock"), timeout=_LOCK_WAIT_S):
                with suppress(FileNotFoundError, msgspec.DecodeError):
                    self._spent = sorted({*self._spent, *msgspec.json.decode(path.read_bytes(), type=_Spent)})
                if not (wait_s := self._spend(weight, share)):
                    path.write_bytes(msgspec.json.encode(self._spent))
        return self._spend(weight, share) if wait_s is None else wait_s

    def _spend(self, weight: float, share: float) -> float:
        now_s = time.time()
        # An entry beyond the window is from before the clock was set back.
        self._spent = [each for each in self._spent if now_s < each[0] <= now_s + self._window_s]
        excess, free_s = weight + sum(spent for _, spent in self._spent) - share * self._most, now_s
        for ends_s, spent in self._spent:
            if excess > 0:
                excess, free_s = excess - spent, ends_s
        if free_s == now_s:
            self._spent.append((now_s + self._window_s, weight))
        return free_s - now_s
