"""Remembers the newest sealed bars, and sorts what a poll brings into corrections and new bars."""

from dataclasses import replace

import numpy as np

from models.arrays import Floats, Ints
from services.core.prices import Prices

OVERLAP_BARS = 10
"""Each poll asks again for this many of a coin's last candles."""
MEMORY_BARS = 96
"""How far back a poll looks for a coin whose candles have stopped."""

_OTHER_ASSET_RATIO = 1.5
"""Between two tellings of the same close. No market move is in it, so it is far below `is_new_series`."""
_FEWEST_COMPARED = 3


class SealedBars:
    def __init__(self, sealed: Prices) -> None:
        self.assets, self.interval_ms = sealed.assets, sealed.interval_ms
        self._recent = Prices(sealed.times, sealed.assets, sealed.closes, sealed.interval_ms)
        self._suspended_until = np.zeros(len(self.assets), np.int64)
        self._remember(sealed[-MEMORY_BARS:])
        self._began_ms = self._batch_ms = self.last_ms

    @property
    def last_ms(self) -> int:
        return int(self._recent.times[-1])

    @property
    def fresh(self) -> int:
        return int(np.isfinite(self._recent.closes[-1]).sum())

    def recheck_from(self) -> dict[str, int]:
        """Where each coin's next poll begins: it covers its last candles, its holes and the last batch."""
        times, known = self._recent.times, np.isfinite(self._recent.closes)
        last_known = np.where(known.any(axis=0), MEMORY_BARS - 1 - known[::-1].argmax(axis=0), 0)
        holes = ~known & (known.any(axis=1) & (times > self._began_ms))[:, None]
        doubtful = holes | (times >= self._batch_ms)[:, None]
        rows = np.clip(last_known - OVERLAP_BARS + 1, 0, doubtful.argmax(axis=0))
        return dict(zip(self.assets, times[rows].tolist(), strict=True))

    def traded(self, bars: int) -> dict[str, int]:
        """In how many of the last `bars` bars each coin has a price."""
        counts = np.isfinite(self._recent.closes[-bars:]).sum(axis=0)
        return dict(zip(self.assets, counts.tolist(), strict=True))

    def suspend_rewritten(self, fetched: Prices) -> list[str]:
        """Find tickers whose past is no longer the one that was sealed, and make them sit out a while.

        The hole is longer than the overlap, so that no later poll joins the two series.
        """
        ratios = np.abs(np.log(_at(self._admitted(fetched), self._recent.times) / self._recent.closes))
        compared = np.isfinite(ratios).sum(axis=0)
        differing = (ratios > np.log(_OTHER_ASSET_RATIO)).sum(axis=0)
        other = (compared >= _FEWEST_COMPARED) & (2 * differing > compared)
        self._suspended_until[other] = self.last_ms + 2 * OVERLAP_BARS * self.interval_ms
        return [self.assets[column] for column in np.flatnonzero(other)]

    def enter(self, fetched: Prices) -> tuple[Prices, Prices]:
        """The corrections and the new bars. Entering the same prices again yields neither."""
        closes = self._admitted(fetched).closes
        closes = np.where(closes == _at(self._recent, fetched.times), np.nan, closes)
        changed = np.isfinite(closes).any(axis=1)
        changes = replace(fetched, closes=closes)[np.flatnonzero(changed)]
        corrections = changes.until(self.last_ms)
        new = changes[len(corrections) :]
        if len(changes):
            self._remember(changes)
        self._batch_ms = int(new.times[0]) if len(new) else self.last_ms
        return corrections, new

    def _admitted(self, fetched: Prices) -> Prices:
        suspended = fetched.times[:, None] <= self._suspended_until
        return replace(fetched, closes=np.where(suspended, np.nan, fetched.closes))

    def _remember(self, changes: Prices) -> None:
        last_ms = max(self.last_ms, int(changes.times[-1]))
        times = last_ms - self.interval_ms * np.arange(MEMORY_BARS - 1, -1, -1)
        closes = _at(changes, times)
        closes = np.where(np.isnan(closes), _at(self._recent, times), closes)
        self._recent = replace(self._recent, times=times, closes=closes)


def _at(prices: Prices, times: Ints) -> Floats:
    """The closes at `times`; NaN where there is no such row."""
    closes = np.full((len(times), len(prices.assets)), np.nan)
    if len(prices):
        rows = np.minimum(np.searchsorted(prices.times, times), len(prices) - 1)
        present = prices.times[rows] == times
        closes[present] = prices.closes[rows[present]]
    return closes
