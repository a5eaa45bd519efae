"""What the local exchange knows: its clock, its coins and their candles."""

import time
from typing import NamedTuple

import numpy as np

from services.core.times import DAY_MS

OPEN_CANDLE_ERROR = 1.07
"""An unfinished candle's close is off by this factor, so that taking it for final shows."""


class Candle(NamedTuple):
    time_ms: int
    close: float
    volume: float


class Clock:
    """Stands still at speed 0."""

    def __init__(self, now_ms, speed):
        self._speed = speed
        self.set(now_ms)

    def set(self, now_ms):
        self._start = (int(now_ms), time.monotonic())

    @property
    def now_ms(self):
        start_ms, started = self._start
        return start_ms + int((time.monotonic() - started) * self._speed * 1000)


class Book:
    """Tests may change any attribute while the server runs."""

    def __init__(self, prices, clock):
        self.clock = clock
        self.times = np.array(prices.times)
        self.interval_ms = prices.interval_ms
        self.closes = {
            asset: np.array(prices.closes[:, column]) for column, asset in enumerate(prices.assets)
        }
        """Remove a coin to delist it; NaN is a bar without a candle."""
        self.turnover = {asset: 1e9 / (rank + 1) for rank, asset in enumerate(prices.assets)}
        self.volumes = (
            {} if prices.volumes is None else dict(zip(prices.assets, prices.volumes.T, strict=True))
        )
        """Of the other coins, volumes are made from their turnover."""
        self.funding = {
            asset: prices.funding.payments(column)
            for column, asset in enumerate(prices.assets)
            if prices.funding
        }
        self.quotes = {}
        """What the tickers say of a coin, if not its newest close."""
        self.inactive = set()
        self.stocks = set()
        """Coins that are listed as perpetuals on a stock."""
        self.contract_sizes = {}
        """In coins, on OKX."""
        self.rewrite = lambda asset, candles: candles
        """Has the last word on each reply's candles."""

    def price(self, asset):
        closes = self.closes[asset][
            : np.searchsorted(self.times, self.clock.now_ms - self.interval_ms, "right")
        ]
        known = closes[closes > 0]
        return self.quotes.get(asset) or (float(known[-1]) if len(known) else 1.0)

    def tickers(self):
        """Each listed coin, with its price and its day's turnover."""
        return [(asset, self.price(asset), self.turnover.get(asset, 1.0)) for asset in list(self.closes)]

    def payments(self, asset, first_ms=None, last_ms=None):
        """Oldest first. Each is stamped a little after its hour, as real ones are."""
        times, rates = self.funding.get(asset, ((), ()))
        last_ms = min(last_ms or self.clock.now_ms, self.clock.now_ms)
        stamped = ((int(time_ms) + 7, repr(float(rate))) for time_ms, rate in zip(times, rates, strict=True))
        return [(time_ms, rate) for time_ms, rate in stamped if (first_ms or 0) <= time_ms <= last_ms]

    def candles(self, asset, interval_ms, first_ms=None, last_ms=None):
        """Oldest first, with the unfinished one. Longer bars are made from the book's."""
        now_ms = self.clock.now_ms
        last_ms = (
            now_ms if last_ms is None else min(last_ms // interval_ms * interval_ms + interval_ms - 1, now_ms)
        )
        rows = slice(*np.searchsorted(self.times, [first_ms or 0, last_ms + 1]))
        closes = {
            time_ms - time_ms % interval_ms if interval_ms > self.interval_ms else time_ms: close
            for time_ms, close in zip(
                self.times[rows].tolist(), self.closes[asset][rows].tolist(), strict=True
            )
            if close == close
        }
        turnover = self.turnover.get(asset, 1.0) * interval_ms / DAY_MS
        own = self.volumes.get(asset) if interval_ms == self.interval_ms else None
        volumes = {} if own is None else dict(zip(self.times[rows].tolist(), own[rows].tolist(), strict=True))
        candles = [
            Candle(
                time_ms,
                close * OPEN_CANDLE_ERROR if time_ms + interval_ms > now_ms else close,
                volumes.get(time_ms, turnover / (close or 1)),
            )
            for time_ms, close in closes.items()
            if time_ms >= (first_ms or 0)
        ]
        return self.rewrite(asset, candles)
