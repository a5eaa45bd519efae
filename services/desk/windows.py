"""The bars on which the desk judges a pair."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.pairs.spread import complete_rows
from services.core.baskets import Basket, basket_names
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.defaults import FEWEST_BARS, FITTED_BARS, WINDOW_BARS
from services.desk.liquidity import is_coarse, is_pegged
from services.engine.quality import Repair, clean_prices

_LOOK_BACK = 3
"""How many windows' length is searched for bars in which both legs have a price."""
_LARGEST_RETURN = 5.0
"""In standard deviations, when a basket's weights are fitted."""


@dataclass(frozen=True, eq=False)
class PairWindow:
    """The newest bars in which both legs have a price, since either was redenominated or relisted."""

    baskets: tuple[Basket, Basket]
    prices: Prices
    """Of the assets of both baskets."""
    closes: Floats
    """(bars, 2)."""
    returns: Floats
    """(bars, 2) log returns, NaN across data faults."""
    bars_behind: int
    """How many of the market's newest bars lack a price for a leg."""
    repairs: tuple[Repair, ...] = ()
    """What was left out of these bars, or adjusted in them."""

    def __len__(self) -> int:
        return len(self.closes)

    @property
    def a(self) -> str:
        return self.baskets[0].name

    @property
    def b(self) -> str:
        return self.baskets[1].name

    @property
    def times(self) -> Ints:
        return self.prices.times

    @property
    def interval_ms(self) -> int:
        return self.prices.interval_ms

    @property
    def complete(self) -> Mask:
        """The bars with both returns."""
        return complete_rows(self.returns)

    def swapped(self) -> "PairWindow":
        first, second = self.baskets
        prices = self.prices.select(second.assets + first.assets)
        closes, returns = self.closes[:, ::-1], self.returns[:, ::-1]
        return replace(self, baskets=(second, first), prices=prices, closes=closes, returns=returns)


@dataclass(frozen=True, eq=False)
class RecentMarket:
    """A market's newest bars, cleaned once, so that the scanner and a pair's report read the same figures."""

    prices: Prices
    """Without the closes before each asset's latest redenomination or relisting."""
    returns: Floats
    bars: int
    """The length of a window."""
    repairs: tuple[Repair, ...] = ()

    @classmethod
    def of(cls, prices: Prices, bars: int = WINDOW_BARS) -> "RecentMarket":
        cleaned = clean_prices(prices[-_LOOK_BACK * bars :])
        closes = current_series(cleaned.prices, cleaned.starts)
        return cls(replace(cleaned.prices, closes=closes), cleaned.returns, bars, cleaned.repairs)

    @cached_property
    def shared_rows(self) -> Ints:
        """All rows but holidays on which one asset alone has a price: those belong to no pair."""
        return np.flatnonzero(np.isfinite(self.prices.closes).sum(axis=1) >= 2)

    @cached_property
    def pegged(self) -> Mask:
        return is_pegged(self.prices.closes[-self.bars :])

    @cached_property
    def coarse(self) -> Mask:
        return is_coarse(self.prices.closes[-self.bars :])

    def window(self, a: str, b: str) -> PairWindow:
        """Take names as a user typed them. A leg may be a basket, such as ``OP+LDO``, which is fitted."""
        first, second = (basket_names(self.prices, name) for name in (a, b))
        if twice := set(first) & set(second):
            raise UserError(f"A pair needs two different assets, not {min(twice)} twice.")
        _, returns = self._rows_and_returns(first + second)
        of_a, of_b = _basket_weights(*np.hsplit(returns[FITTED_BARS], [len(first)]))
        return self.basket_window(Basket(first, tuple(of_a.tolist())), Basket(second, tuple(of_b.tolist())))

    def basket_window(self, a: Basket, b: Basket) -> PairWindow:
        """The window of two baskets whose weights are given."""
        rows, returns = self._rows_and_returns(a.assets + b.assets)
        prices = self.prices.select(a.assets + b.assets)[rows]
        legs = (slice(len(a.assets)), np.array(a.weights)), (slice(len(a.assets), None), np.array(b.weights))
        return PairWindow(
            baskets=(a, b),
            prices=prices,
            closes=np.column_stack([np.prod(prices.closes[:, part] ** w, axis=1) for part, w in legs]),
            returns=np.column_stack([returns[:, part] @ w for part, w in legs]),
            bars_behind=len(self.prices) - 1 - int(rows[-1]) if len(rows) else len(self.prices),
            repairs=tuple(
                each
                for each in self.repairs
                if each.asset in prices.assets and len(rows) and each.time_ms >= prices.times[0]
            ),
        )

    def _rows_and_returns(self, assets: tuple[str, ...]) -> tuple[Ints, Floats]:
        """Of these assets' window, which begins after the newest hole unless too few bars are left."""
        columns = np.array([self.prices.column(asset) for asset in assets])
        places = np.flatnonzero(complete_rows(self.prices.closes[np.ix_(self.shared_rows, columns)]))
        unbroken = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)[-1]
        rows = self.shared_rows[unbroken if len(unbroken) >= FEWEST_BARS else places][-self.bars :]
        return rows, self.returns[np.ix_(rows, columns)]


def pair_window(prices: Prices, a: str, b: str, bars: int = WINDOW_BARS) -> PairWindow:
    return RecentMarket.of(prices, bars).window(a, b)


def _basket_weights(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """From each leg's (bars, assets) returns. Of two baskets, the first has equal weights."""
    weights = _weights_to_follow(first, second) if second.shape[1] == 1 else _equal_weights(first)
    return weights, _weights_to_follow(second, first @ weights[:, None])


def _equal_weights(returns: Floats) -> Floats:
    return np.full(returns.shape[1], 1 / returns.shape[1])


def _weights_to_follow(returns: Floats, target: Floats) -> Floats:
    """The least-squares weights, scaled so that their sizes add up to one."""
    both = np.hstack([target, returns])
    both = both[complete_rows(both)]
    if returns.shape[1] == 1 or len(both) <= returns.shape[1]:
        return _equal_weights(returns)
    limit = _LARGEST_RETURN * both.std(axis=0)
    both = np.clip(both, -limit, limit)
    weights = np.linalg.lstsq(both[:, 1:], both[:, 0])[0]
    if not weights.any():
        return _equal_weights(returns)
    return weights / np.copysign(np.abs(weights).sum(), weights.sum())


def current_series(prices: Prices, starts: Mask) -> Floats:
    """The closes, with NaN before each asset's latest redenomination or relisting."""
    closes = prices.closes.copy()
    for row, column in np.argwhere(starts):
        closes[:row, column] = np.nan
    return closes


def first_series(prices: Prices, starts: Mask) -> Floats:
    """The closes, with NaN from each asset's first redenomination or relisting."""
    closes = prices.closes.copy()
    for row, column in np.argwhere(starts):
        closes[row:, column] = np.nan
    return closes
