"""Work on the bars on show that several panels and clicks share. Call it off the GUI thread."""

from functools import lru_cache
from typing import TYPE_CHECKING

from services.desk.hedges import HedgeFinder
from services.desk.scanner import PairScreen
from services.desk.windows import RecentMarket
from ui.desk.base import DeskBars

if TYPE_CHECKING:
    from services.desk.risk import RiskModel


@lru_cache(maxsize=1)
def pair_screen(bars: DeskBars, look_back: int) -> PairScreen:
    return PairScreen(RecentMarket.of(bars.prices, look_back))


@lru_cache(maxsize=1)
def hedge_finder(bars: DeskBars) -> HedgeFinder:
    return HedgeFinder(bars.prices.until(int(bars.history.times[-1])))


@lru_cache(maxsize=1)
def risk_model(bars: DeskBars) -> "RiskModel":
    # It brings pandas, which no other page needs.
    from services.desk.risk import RiskModel

    return RiskModel(bars.prices)
