"""What a backtest found."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.arrays import Floats, Ints
from services.core.times import DAY_MS
from services.engine.quality import Repair

_YEAR_MS = 365.25 * DAY_MS
_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class SimulatedTrade:
    a: str
    b: str
    weights: tuple[float, float]
    """The legs' signed values at entry, as shares of the stake."""
    opened_ms: int
    closed_ms: int
    reason: str
    stake: float
    """Both legs' value at entry, where the starting capital of all starts together is 1."""
    net: float
    """Profit after costs, as a share of the stake."""
    costs: float
    start: int
    """Which of the staggered starts made it, from 0."""


@dataclass(eq=False)
class Variant:
    """One rule's result, with the capital split evenly between the staggered starts."""

    rule: str
    stands_aside: bool
    times: Ints
    equities: Floats
    """(starts, bars): each start's equity after each bar, as a multiple of its capital."""
    trades: list[SimulatedTrade] = field(default_factory=list)
    repairs: tuple[Repair, ...] = ()
    """What was left out of the prices, or adjusted."""

    @property
    def equity(self) -> Floats:
        return np.asarray(self.equities.mean(axis=0))

    @property
    def drawdown(self) -> Floats:
        return self.equity / np.maximum.accumulate(self.equity) - 1

    @cached_property
    def figures(self) -> dict[str, float]:
        """Lowest and highest are over the starts. NaN where a figure needs trades that were not made."""
        sharpes = np.array([self._sharpe(equity) for equity in self.equities])
        return {
            "net_return": float(self.equity[-1] - 1),
            "lowest_net_return": float(self.equities[:, -1].min() - 1),
            "highest_net_return": float(self.equities[:, -1].max() - 1),
            "sharpe": self._sharpe(self.equity),
            "lowest_sharpe": float(np.fmin.reduce(sharpes)),
            "highest_sharpe": float(np.fmax.reduce(sharpes)),
            "max_drawdown": float(self.drawdown.min()),
            "trades": len(self.trades),
            "win_rate": float(np.mean([trade.net > 0 for trade in self.trades])) if self.trades else np.nan,
            "costs_paid": float(sum(trade.stake * trade.costs for trade in self.trades)),
        }

    @property
    def clear_sign(self) -> int:
        """1 for a gain that stands clear of noise, -1 for such a loss, and otherwise 0.

        Every start must agree. As they all trade the same history, the mean return must also lie two
        standard errors from zero.
        """
        signs, score = np.sign(self.equities[:, -1] - 1), self.figures["sharpe"] * self._years**0.5
        return int(signs[0]) if (signs * score >= _STANDARD_ERRORS).all() else 0

    @property
    def _years(self) -> float:
        return float(self.times[-1] - self.times[0]) / _YEAR_MS

    def _sharpe(self, equity: Floats) -> float:
        alive = equity[:-1] > 0
        returns = equity[1:][alive] / equity[:-1][alive] - 1
        bars_a_year = (len(self.times) - 1) / self._years
        return float(returns.mean() / returns.std() * bars_a_year**0.5) if returns.std() else np.nan
