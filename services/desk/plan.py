"""A backtest's settings."""

from dataclasses import dataclass, field

from services.core.costs import Costs
from services.core.errors import UserError
from services.desk.defaults import FEWEST_BARS, FEWEST_TRADING_BARS, MOST_BARS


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
