"""The paths that describe a pair's spread."""

from dataclasses import dataclass

from models.arrays import Floats
from models.pairs.spread import hurst_exponent, kalman_hedge_ratio, rolling_correlation
from services.desk.defaults import RECENT_BARS
from services.desk.verdict import Spread
from services.desk.windows import PairWindow


@dataclass(frozen=True, eq=False)
class SpreadPaths:
    kalman_hedge_ratio: Floats
    rolling_correlation: Floats
    hurst: float


def spread_paths(window: PairWindow, spread: Spread) -> SpreadPaths:
    return SpreadPaths(
        kalman_hedge_ratio(window.closes, spread.reference),
        rolling_correlation(window.returns, RECENT_BARS),
        hurst_exponent(spread.z_scores),
    )
