"""The bars that the book is followed on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from services.core.prices import Prices


@dataclass(frozen=True, eq=False)
class BookBars:
    prices: Prices
    through_ms: int
    """The newest bar that should have had prices."""
    gone: frozenset[str] = frozenset()
    """Assets for which no more prices are expected."""
    _columns: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_columns", {asset: n for n, asset in enumerate(self.prices.assets)})

    def gone_among(self, assets: Sequence[str]) -> tuple[str, ...]:
        return tuple(asset for asset in assets if asset in self.gone or asset not in self._columns)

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
