"""What a position's legs have made, what its last bar did, and what its stop stands for in money."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from services.book.review import Review
from services.core.positions import Fill
from services.core.prices import Prices


@dataclass(frozen=True)
class LegResult:
    asset: str
    quantity: float
    """Negative for a short. For a closed leg, all that was opened."""
    entry_price: float
    price: float
    """The newest, or for a closed leg the average at which it was closed."""
    profit: float
    """Open and realised, with funding and before costs."""
    is_closed: bool


def leg_results(review: Review) -> list[LegResult]:
    """Each leg that the position has had. Their profits add up to the position's."""
    prices, results = {leg.asset: leg.price for leg in review.valuation.legs}, []
    for leg in review.position.legs:
        funding = review.funding.legs.get(leg.asset)
        profit = leg.profit(prices) + (funding.received if funding else 0.0)
        if leg.quantity:
            results.append(LegResult(*leg[:3], prices[leg.asset], profit, is_closed=False))
        else:
            fills = [fill for fill in review.position.fills if fill.asset == leg.asset]
            quantity, entry = _summed([each for each in fills if each.quantity * fills[0].quantity > 0])
            _, exit_ = _summed([each for each in fills if each.quantity * fills[0].quantity < 0])
            results.append(LegResult(leg.asset, quantity, entry, exit_, profit, is_closed=True))
    return results


def last_bar_change(review: Review, prices: Prices) -> float | None:
    """What the moves of its newest bar made or lost. None unless it was held and priced all through it."""
    legs = review.valuation.legs
    if review.problem or not legs or review.position.fills[-1].time_ms >= review.bar_ms:
        return None
    closes = prices.until(review.bar_ms)[-2:].select([leg.asset for leg in legs]).closes
    change = float((closes[1] - closes[0]) @ [leg.quantity for leg in legs]) if len(closes) == 2 else math.nan
    return change if math.isfinite(change) else None


def profit_at_z(review: Review, level: float) -> float | None:
    """The profit once the z-score is at `level` on the losing side, if the first side alone moves.

    None where the legs that are held are not those of the spread.
    """
    spread, z, values = review.position.spread, review.valuation.z, review.values
    if spread is None or z is None or set(values) != set(spread.assets):
        return None
    move = (spread.losing_side * level - z) * spread.reference.spread_sd
    return review.valuation.profit + sum(values[asset] for asset in spread.a.assets) * math.expm1(move)


def _summed(fills: Sequence[Fill]) -> tuple[float, float]:
    """Their total quantity, and their average price."""
    quantity = sum(fill.quantity for fill in fills)
    return quantity, sum(fill.quantity * fill.price for fill in fills) / quantity
