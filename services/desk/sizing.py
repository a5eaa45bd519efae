"""From values to orders: quantities at the newest prices, and what they cost."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.pairs.trading import last_prices
from services.core.costs import Costs
from services.core.lots import round_to_lot
from services.core.prices import Prices
from services.desk.liquidity import daily_funding, daily_turnover

_LARGE_SHARE_OF_TURNOVER = 0.01


@dataclass(frozen=True)
class SizedLeg:
    """Amounts are in the quote currency."""

    asset: str
    quantity: float
    """Negative to sell. A whole number of lots, where the venue gives a lot size."""
    price: float
    value: float
    """Signed, before rounding to lots."""
    fees: float
    """With slippage, to open and to close."""
    daily_carry: float
    """Negative where it is received."""
    real_funding: bool
    """False where the flat rate stands in."""
    turnover_share: float
    """Of a day's turnover; NaN where no volume is on record."""

    @property
    def is_large(self) -> bool:
        return self.turnover_share > _LARGE_SHARE_OF_TURNOVER


def sized_legs(prices: Prices, values: Floats, costs: Costs) -> list[list[SizedLeg]]:
    """The legs that buy each row of (rows, assets) signed values."""
    closes = last_prices(prices.closes)[-1].tolist()
    funding, turnover = daily_funding(prices), daily_turnover(prices)
    rows, columns = np.nonzero(values)
    bought = values[rows, columns]
    with np.errstate(divide="ignore"):
        figures = bought, costs.carry(bought, funding[columns]), np.abs(bought) / turnover[columns]
    orders: list[list[SizedLeg]] = [[] for _ in values]
    for row, column, (value, carry, share) in zip(rows, columns, np.transpose(figures).tolist(), strict=True):
        asset, price = prices.assets[column], closes[column]
        quantity = round_to_lot(value / price, prices.lots.get(asset))
        fees, real = costs.round_trip() * abs(value), bool(np.isfinite(funding[column]))
        orders[row].append(SizedLeg(asset, quantity, price, value, fees, carry, real, share))
    return orders
