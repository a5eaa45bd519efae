"""How much history scores need."""

from models.alarm.detector import REFIT_BARS
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.settings import Settings

SHORTEST_REFERENCE = 96


def warm_up_bars(settings: Settings) -> int:
    """How many bars come before the first score."""
    return -(-(SHORTEST_REFERENCE + settings.recent_bars - 1) // REFIT_BARS) * REFIT_BARS


WARM_UP_BARS = warm_up_bars(Settings())


def require_scorable(prices: Prices, settings: Settings | None = None) -> None:
    if len(prices.assets) < 2:
        only = f", and there is only {prices.assets[0]}" if prices.assets else ""
        raise UserError(f"Relations need at least two assets{only}.")
    bars, needed = (prices.closes > 0).any(axis=1).sum(), warm_up_bars(settings or Settings()) + 1
    if bars < needed:
        raise UserError(
            f"The history is too short: scores need at least {needed} bars, and there are {bars}."
        )
