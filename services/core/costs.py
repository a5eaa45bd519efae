"""What trading costs."""

from dataclasses import dataclass

from services.core.errors import UserError

MOST_COST = 0.05


@dataclass(frozen=True)
class Costs:
    """Shares of the value traded or held, charged on both legs."""

    fee: float = 0.0004
    slippage: float = 0.0002
    daily_carry: float = 0.0003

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
