"""A backtest's settings."""

from dataclasses import dataclass, field

from services.core.costs import Costs
from services.core.errors import UserError
from services.core.positions import Levels
from services.desk.defaults import FEWEST_BARS, FEWEST_TRADING_BARS, MOST_BARS

MOST_PAIRS = 50
MOST_STARTS = 12


@dataclass(frozen=True)
class Plan:
    formation_bars: int = 504
    trading_bars: int = 168
    costs: Costs = field(default_factory=Costs)
    reference: str | None = None
    """The copula rule's reference asset. None means BTC, or else each period's most central asset."""
    levels: Levels = field(default_factory=Levels)
    """Of the z-score rule."""
    time_limit_bars: int | None = None
    pairs: int = 5
    """How many the z-score rule trades at once."""
    starts: int = 7
    """The capital is split between this many walks, whose periods are staggered evenly."""
    pair: tuple[str, str] | None = None
    """Trade this pair alone by the z-score rule, in every period and whatever its status."""

    def __post_init__(self) -> None:
        for name, count, fewest, most, unit in (
            ("formation period", self.formation_bars, FEWEST_BARS, MOST_BARS, "bars"),
            ("trading period", self.trading_bars, FEWEST_TRADING_BARS, MOST_BARS, "bars"),
            ("time limit", 1 if self.time_limit_bars is None else self.time_limit_bars, 1, MOST_BARS, "bars"),
            ("z-score rule", self.pairs, 1, MOST_PAIRS, "pairs"),
            ("backtest", self.starts, 1, MOST_STARTS, "starts"),
        ):
            if not fewest <= count <= most:
                raise UserError(f"The {name} needs {fewest} to {most:,} {unit}, not {count:,}.")
        if not (self.levels.entry or 0) > 0:
            raise UserError("The backtest needs an entry level above zero.")
