"""The bars on which the desk judges a pair."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.pairs.spread import complete_rows
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.defaults import WINDOW_BARS
from services.engine.quality import clean_returns, series_starts

_LOOK_BACK = 3
"""How many windows' length is searched for bars in which both legs have a price."""


@dataclass(frozen=True, eq=False)
class PairWindow:
    """The newest bars in which both legs have a price, since either was redenominated or relisted."""

    a: str
    b: str
    interval_ms: int
    times: Ints
    closes: Floats
    """(bars, 2)."""
    returns: Floats
    """(bars, 2) log returns, NaN across data faults."""
    bars_behind: int
    """How many of the market's newest bars lack a price for a leg."""

    def __len__(self) -> int:
        return len(self.times)

    @property
    def complete(self) -> Mask:
        """The bars with both returns."""
        return complete_rows(self.returns)


def legs_of(prices: Prices, a: str, b: str) -> Prices:
    """The two columns, by the names as a user typed them."""
    columns = [prices.column(a), prices.column(b)]
    if columns[0] == columns[1]:
        raise UserError(f"A pair needs two different assets, not {prices.assets[columns[0]]} twice.")
    return prices.select([prices.assets[i] for i in columns])


def pair_window(prices: Prices, a: str, b: str, bars: int = WINDOW_BARS) -> PairWindow:
    legs = legs_of(prices[-_LOOK_BACK * bars :], a, b)
    rows = np.flatnonzero(complete_rows(current_series(legs, series_starts(legs))))[-bars:]
    return PairWindow(
        a=legs.assets[0],
        b=legs.assets[1],
        interval_ms=legs.interval_ms,
        times=legs.times[rows],
        closes=legs.closes[rows],
        returns=clean_returns(legs)[rows].astype(np.float64),
        bars_behind=len(legs) - 1 - int(rows[-1]) if len(rows) else len(legs),
    )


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
