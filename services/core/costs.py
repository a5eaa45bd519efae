"""What trading costs."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.times import DAY_MS, WEEK_MS

MOST_COST = 0.05
_BARS_LOOKED_AT = 20_000
_SATURDAY = 2
"""Days after a Thursday, on which the count of time began."""


@dataclass(frozen=True)
class Costs:
    """Shares of the value traded or held, charged on both legs."""

    fee: float = 0.0004
    slippage: float = 0.0002
    daily_carry: float = 0.0003
    """The flat rate, which stands in wherever no real funding is on record."""

    def __post_init__(self) -> None:
        for name, share in (("fee", self.fee), ("slippage", self.slippage), ("carry", self.daily_carry)):
            if not 0 <= share <= MOST_COST:
                raise UserError(f"The {name} must lie between 0 and {MOST_COST:.0%}, not {100 * share:g}%.")

    @property
    def per_fill(self) -> float:
        return self.fee + self.slippage

    def round_trip(self, days: float = 0.0) -> float:
        """To open, hold and close, as a share of both legs' value."""
        return 2 * self.per_fill + days * self.daily_carry

    def carry(self, values: Floats, funding: Floats, days: Floats | float = 1.0) -> Floats:
        """What each signed value pays over `days`: its `funding` rate, or the flat rate where that is NaN."""
        return np.where(np.isnan(funding), np.abs(values) * self.daily_carry * days, values * funding)


WEEKDAY_COSTS = Costs(fee=0.00005, slippage=0.0002, daily_carry=0.00001)
"""For stocks and currencies. The carry is a borrowing fee of 0.7% a year on the short half."""


def usual_costs(prices: Prices) -> Costs:
    """The default costs for these prices: those of coins, unless the market rests on Saturdays."""
    times = prices.times[-_BARS_LOOKED_AT:]
    if not len(times) or times[-1] - times[0] < WEEK_MS or prices.interval_ms > DAY_MS:
        return Costs()
    # In UTC, a few hours of an exchange's Friday or Monday can fall on the weekend.
    saturdays = np.mean(times // DAY_MS % 7 == _SATURDAY)
    return WEEKDAY_COSTS if saturdays < 1 / 50 else Costs()
