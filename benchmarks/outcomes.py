"""What came of alerts on unchanged prices, worked out with pandas and apart from the engine.

m is the median log return across assets, and an asset's own move is r - beta m. Its beta, and the usual
standard deviation of its own move, come from 720 bars (at least 600) that end 24 bars back.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.arrays import Floats, Mask

FIRST_BAR, DAY = 1_500, 24
TROUBLE, COSTLY = 1.5, 5.0
_USUAL_BARS, _FEWEST_BARS, _SKIPPED_BARS, _HALF_LIFE = 720, 600, 48, 6


class CostlyDay(NamedTuple):
    """24 bars whose own moves sum to at least 5 x usual x sqrt(24) in size."""

    asset: int
    first: int
    half_done: int
    """The bar that completes half of the move."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Tables are (bars, assets)."""

    own: Floats
    usual: Floats
    next_risk: Floats
    """The root mean square of own moves over the next 24 bars, as a multiple of usual."""
    next_move: Floats
    """Their sum."""
    costly_days: list[CostlyDay]
    first_bar: int

    def moving_average(self) -> Floats:
        """The baseline: a moving average of the own move's size, over usual."""
        return np.nan_to_num(pd.DataFrame(np.abs(self.own)).ewm(halflife=_HALF_LIFE).mean() / self.usual)

    def counts(self, loud: Mask) -> pd.Series:
        """Of the alerts in `loud`, from `first_bar` on. Counts of several panels can be added."""
        judged = self.next_risk[self.first_bar :][loud[self.first_bar :]]
        days = [
            (loud[first - DAY : first + DAY, asset], half - first) for asset, first, half in self.costly_days
        ]
        return pd.Series(
            {
                "bars": len(loud) - self.first_bar,
                "alerts": len(judged),
                "judged": np.isfinite(judged).sum(),
                "followed": (judged >= TROUBLE).sum(),
                "costly days": len(days),
                "named": sum(alerts.any() for alerts, _ in days),
                "early": sum(alerts[: DAY + half].any() for alerts, half in days),
            }
        )


def shares(counts: pd.Series) -> dict[str, float]:
    return {
        "loud alerts per 24 bars": DAY * counts["alerts"] / counts["bars"],
        "followed": counts["followed"] / max(counts["judged"], 1),
        "costly days": counts["costly days"],
        "named": counts["named"] / max(counts["costly days"], 1),
        "early": counts["early"] / max(counts["costly days"], 1),
    }


def find_outcomes(returns: Floats, first_bar: int = FIRST_BAR) -> Outcomes:
    """From (bars, assets) log returns with NaN for holes."""
    table = pd.DataFrame(returns)
    market = table.notna().mul(table.median(axis=1), axis=0).where(table.notna())

    def past_mean(values: pd.DataFrame) -> pd.DataFrame:
        return values.rolling(_USUAL_BARS, min_periods=_FEWEST_BARS).mean().shift(DAY)

    def past_covariance(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
        return past_mean(a * b) - past_mean(a) * past_mean(b)

    def next_mean(values: pd.DataFrame) -> pd.DataFrame:
        return values.rolling(DAY, min_periods=3 * DAY // 4).mean().shift(-DAY)

    covariance = past_covariance(table, market)
    beta = covariance / past_covariance(market, market)
    usual = np.sqrt((past_covariance(table, table) - beta * covariance).where(lambda left: left > 0))
    own = table - beta * market
    next_risk = np.sqrt(next_mean(own**2)) / usual
    next_move = own.rolling(DAY, min_periods=3 * DAY // 4).sum().shift(-DAY)
    sizes = (next_move.shift().abs() / usual / np.sqrt(DAY)).fillna(0.0).to_numpy()
    days = _costly_days(own.fillna(0.0).to_numpy(), sizes, first_bar)
    return Outcomes(
        own.to_numpy(), usual.to_numpy(), next_risk.to_numpy(), next_move.to_numpy(), days, first_bar
    )


def market_falls(returns: Floats) -> list[int]:
    """Where the median log return over 24 bars passes -0.12, 48 bars or more after it last did."""
    falling = np.flatnonzero(pd.DataFrame(returns).rolling(DAY).sum().median(axis=1) < -0.12)
    return falling[np.diff(falling, prepend=-_SKIPPED_BARS) >= _SKIPPED_BARS].tolist()


def _costly_days(own: Floats, sizes: Floats, first_bar: int) -> list[CostlyDay]:
    """From each first costly window, the largest that starts within 24 bars; then 48 bars are skipped."""
    days = []
    for asset in range(own.shape[1]):
        free_from = first_bar
        for bar in np.flatnonzero(sizes[:, asset] >= COSTLY):
            if bar >= free_from:
                first = int(bar + sizes[bar : bar + DAY, asset].argmax())
                path = np.cumsum(own[first : first + DAY, asset])
                days.append(CostlyDay(asset, first, first + int(np.argmax(path / path[-1] >= 0.5))))
                free_from = first + _SKIPPED_BARS
    return days
