"""A pair's trade ticket, and the paths that describe its spread."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.pairs.spread import hurst_exponent, kalman_hedge_ratio, rolling_correlation
from services.core.costs import Costs
from services.core.times import DAY_MS
from services.desk.defaults import RECENT_BARS
from services.desk.verdict import Judgement, Spread, Verdict
from services.desk.windows import PairWindow

_HALF_LIVES_HELD = 2


@dataclass(frozen=True)
class Ticket:
    """The trade that bets on the spread's return to its mean. Shares are of both legs' value."""

    a: str
    b: str
    quantities: tuple[float, float]
    """Negative for a short."""
    prices: tuple[float, float]
    move_back: float
    round_trip: float
    """With carry for two half-lives."""
    trusted: bool
    """Whether the relation is intact, so that a move back can be expected."""


@dataclass(frozen=True, eq=False)
class SpreadPaths:
    kalman_hedge_ratio: Floats
    rolling_correlation: Floats
    hurst: float


def ticket(window: PairWindow, judgement: Judgement, notional: float, costs: Costs) -> Ticket | None:
    if (spread := judgement.spread) is None:
        return None
    reference, prices = spread.reference, window.closes[-1]
    gross = 1 + abs(reference.hedge_ratio)
    values = np.array([1, -reference.hedge_ratio]) * np.copysign(notional / gross, -spread.z)
    bars_held = min(_HALF_LIVES_HELD * spread.half_life, len(window))
    return Ticket(
        a=window.a,
        b=window.b,
        quantities=tuple((values / prices).tolist()),
        prices=tuple(prices.tolist()),
        move_back=abs(spread.z) * reference.spread_sd / gross,
        round_trip=costs.round_trip(bars_held * window.interval_ms / DAY_MS),
        trusted=judgement.verdict in (Verdict.IN_LINE, Verdict.STRETCHED),
    )


def spread_paths(window: PairWindow, spread: Spread) -> SpreadPaths:
    return SpreadPaths(
        kalman_hedge_ratio(window.closes, spread.reference),
        rolling_correlation(window.returns, RECENT_BARS),
        hurst_exponent(spread.z_scores),
    )
