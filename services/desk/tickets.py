"""The trade that bets on a spread's return to its mean: its legs, its risk and its odds."""

from dataclasses import dataclass

import numpy as np

from models.pairs.odds import STOP_BEYOND_Z, TARGET_Z
from models.pairs.spread import kalman_hedge_ratio
from models.portfolio.risk_rule import RISK_BARS
from services.core.costs import Costs
from services.core.times import DAY_MS
from services.desk.defaults import SIZINGS
from services.desk.odds import similar_trades
from services.desk.sizing import SizedLeg, sized_legs
from services.desk.statuses import Obstacle
from services.desk.verdict import Judgement, Spread
from services.desk.windows import PairWindow

_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Odds:
    """A stretched trade's chances, and its result at each ending. Amounts are money, after costs."""

    p_target: float
    p_stop: float
    stop_z: float
    at_target: float
    at_stop: float
    costs: float
    """Fees, and carry for as long as similar trades were held."""
    similar_trades: int
    similar_result: float
    """Their mean result, scaled to this trade's spread and size."""
    similar_margin: float
    """Two standard errors of that."""

    @property
    def clear_gain(self) -> bool:
        return self.similar_result > self.similar_margin

    @property
    def clear_loss(self) -> bool:
        return self.similar_result < -self.similar_margin


@dataclass(frozen=True)
class Ticket:
    """The orders of the trade at one hedge ratio."""

    a: str
    b: str
    hedge_ratio: float
    """The value of `b` that is sold for each unit of `a` bought."""
    legs: tuple[SizedLeg, ...]
    risk: float
    """The standard deviation of 24 bars' result over the window, as a share of the value in `a`."""
    move_back: float
    """What a return to the mean would make before costs, in money."""
    odds: Odds | None
    """None unless the spread is stretched."""

    @property
    def quantities(self) -> tuple[float, ...]:
        return tuple(leg.quantity for leg in self.legs)

    @property
    def prices(self) -> tuple[float, ...]:
        return tuple(leg.price for leg in self.legs)


def tickets(judgement: Judgement, notional: float, costs: Costs) -> dict[str, Ticket]:
    """The trade under each of `SIZINGS`, or nothing without a spread. `notional` is all legs' value."""
    if (spread := judgement.spread) is None:
        return {}
    window, reference = judgement.window, spread.reference
    a, b = window.returns[window.complete].T
    slope = float(a @ b / (b @ b))
    ratios = {
        "cointegration": reference.hedge_ratio,
        "kalman": float(kalman_hedge_ratio(window.closes, reference)[-1]),
        "least-risk": slope,
        "equal-value": float(np.copysign(1, slope)),
    }
    tradeable = judgement.obstacle is Obstacle.NONE
    return {sizing: _ticket(window, spread, ratios[sizing], notional, costs, tradeable) for sizing in SIZINGS}


def _ticket(
    window: PairWindow, spread: Spread, ratio: float, notional: float, costs: Costs, tradeable: bool
) -> Ticket:
    values = np.array([1, -ratio]) * np.copysign(notional / (1 + abs(ratio)), -spread.z)
    by_asset = np.concatenate(
        [value * np.array(basket.weights) for value, basket in zip(values, window.baskets, strict=True)]
    )
    (legs,) = sized_legs(window.prices, by_asset[None], costs)
    returns = window.returns[window.complete]
    results, steps = returns @ values, returns @ [1, -spread.reference.hedge_ratio]
    # The gain for each standard deviation that the spread moves back. Other ratios follow it only on average.
    per_sd = float(-np.sign(spread.z) * spread.reference.spread_sd * (results @ steps) / (steps @ steps))
    distance, odds = abs(spread.z), None
    if np.isfinite(spread.p_target):
        record = similar_trades(tradeable, spread.z)
        days = record.bars_held * window.interval_ms / DAY_MS
        paid = sum(leg.fees + days * leg.daily_carry for leg in legs)
        odds = Odds(
            p_target=spread.p_target,
            p_stop=spread.p_stop,
            stop_z=distance + STOP_BEYOND_Z,
            at_target=per_sd * (distance - TARGET_Z) - paid,
            at_stop=-per_sd * STOP_BEYOND_Z - paid,
            costs=paid,
            similar_trades=record.cases,
            similar_result=per_sd * record.mean - paid,
            similar_margin=abs(per_sd) * record.error * _STANDARD_ERRORS,
        )
    risk = float(np.sqrt(RISK_BARS * np.mean(results**2)) / abs(values[0]))
    return Ticket(window.a, window.b, ratio, tuple(legs), risk, per_sd * distance, odds)
