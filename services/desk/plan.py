"""A backtest's settings, and the names of its results."""

from dataclasses import dataclass, field

from services.core.costs import Costs
from services.core.errors import UserError
from services.desk.defaults import FEWEST_BARS, FEWEST_TRADING_BARS, MOST_BARS

FIGURES = {
    "net_return": ("Net", "+.1%"),
    "sharpe": ("Sharpe", ".2f"),
    "max_drawdown": ("Drawdown", "z.1%"),
    "trades": ("Trades", ",d"),
    "win_rate": ("Won", ".0%"),
    "costs_paid": ("Costs", ".1%"),
}
"""Each figure's title and format."""


@dataclass(frozen=True)
class Plan:
    formation_bars: int = 504
    trading_bars: int = 168
    costs: Costs = field(default_factory=Costs)
    reference: str | None = None
    """The copula rule's reference asset. None means BTC, or else each period's most central asset."""

    def __post_init__(self) -> None:
        for name, bars, fewest in (
            ("formation", self.formation_bars, FEWEST_BARS),
            ("trading", self.trading_bars, FEWEST_TRADING_BARS),
        ):
            if not fewest <= bars <= MOST_BARS:
                raise UserError(f"The {name} period needs {fewest} to {MOST_BARS:,} bars, not {bars:,}.")

    def __str__(self) -> str:
        return f"Formed on {self.formation_bars:,} bars and traded for {self.trading_bars:,}; {self.costs}."
