"""The bars that the book is followed on."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from services.core.book import WatchState
from services.core.events.market import BadClose, ScaleChanged, Split
from services.core.prices import Prices


@dataclass(frozen=True)
class CoinPayments:
    """What one coin, held long, has paid in funding: each rate times the close of the bar that it fell in."""

    known_after_ms: int
    times: list[int]
    sums: list[float]
    """Before the first payment, and then after each."""

    def until(self, time_ms: int) -> float:
        return self.sums[bisect_right(self.times, time_ms)]

    def between(self, after_ms: int, through_ms: int) -> float:
        return self.until(through_ms) - self.until(after_ms) if after_ms < through_ms else 0.0

    def covers(self, after_ms: int, through_ms: int) -> bool:
        """Whether every payment between these times is on record."""
        return self.known_after_ms <= after_ms and through_ms <= (self.times or [0])[-1]

    def newest(self, time_ms: int) -> int:
        """The time of the last payment up to then, or zero."""
        count = bisect_right(self.times, time_ms)
        return self.times[count - 1] if count else 0


@dataclass(frozen=True, eq=False)
class BookBars:
    """The prices of the book's assets, with what the feed has said about them."""

    prices: Prices
    through_ms: int
    """The newest bar that should have had prices."""
    gone: frozenset[str] = frozenset()
    """Assets for which no more prices are expected."""
    first_ms: Mapping[str, int] | None = None
    """By asset, the first bar that the feed has answered for. None if no more are to come."""
    _columns: dict[str, int] = field(init=False)
    _payments: dict[str, CoinPayments] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_columns", {asset: n for n, asset in enumerate(self.prices.assets)})

    def covers(self, assets: Sequence[str], state: WatchState) -> bool:
        """Whether the feed has answered for all the bars of these assets that `state` has not seen."""
        first_ms = self.first_ms
        return first_ms is None or all(first_ms.get(asset, math.inf) <= state.closed_ms for asset in assets)

    def gone_among(self, assets: Sequence[str]) -> tuple[str, ...]:
        return tuple(asset for asset in assets if asset in self.gone or asset not in self._columns)

    @cached_property
    def repairs(self) -> dict[tuple[int, str], BadClose | Split | ScaleChanged]:
        """What the engine's cleaning finds in these prices, by bar and asset. Slow: ask only after a jump."""
        from services.engine.quality import clean_prices

        return {(each.time_ms, each.asset): each.event for each in clean_prices(self.prices).repairs}

    def funding_per_coin(self, asset: str) -> CoinPayments | None:
        """What one coin of this asset has paid, or None where it has no funding on record."""
        prices, funding, column = self.prices, self.prices.funding, self._columns.get(asset)
        if funding is None or column is None or not (len(prices) and funding.known_before_ms[column]):
            return None
        if asset not in self._payments:
            times, rates = funding.payments(column)
            priced = np.flatnonzero(np.isfinite(prices.closes[:, column]))
            if not len(priced):
                return None
            # In a hole, the last close before it stands in.
            bars = np.searchsorted(prices.times + prices.interval_ms, times)
            closes = prices.closes[priced[np.maximum(np.searchsorted(priced, bars, "right") - 1, 0)], column]
            known_after_ms = int(max(funding.known_after_ms[column], prices.times[0]))
            sums = [0.0, *np.cumsum(rates * closes).tolist()]
            self._payments[asset] = CoinPayments(known_after_ms, times.tolist(), sums)
        return self._payments[asset]

    def after(self, closed_ms: int, assets: Sequence[str]) -> Iterator[tuple[int, dict[str, float]]]:
        """Each bar that closes after that time, with the prices that it has for these assets."""
        prices = self.prices
        first = int(np.searchsorted(prices.times, closed_ms - prices.interval_ms, side="right"))
        known = [asset for asset in assets if asset in self._columns]
        rows = prices.closes[first:, [self._columns[asset] for asset in known]].tolist()
        for time_ms, row in zip(prices.times[first:].tolist(), rows, strict=True):
            yield time_ms, {asset: price for asset, price in zip(known, row, strict=True) if price > 0}
        last_ms = max(int(prices.times[-1]) if len(prices) else 0, closed_ms - prices.interval_ms)
        for time_ms in range(self.through_ms, last_ms, -prices.interval_ms)[::-1]:
            yield time_ms, {}
