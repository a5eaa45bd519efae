"""Work on the bars on show that several panels and clicks share. Call it off the GUI thread."""

from functools import lru_cache

from services.book.risk import with_held
from services.core.prices import Prices
from services.desk.hedges import HedgeFinder
from services.desk.risk import RiskModel
from services.desk.scanner import PairScreen
from services.desk.windows import RecentMarket
from services.engine.history import History


@lru_cache(maxsize=1)
def pair_screen(history: History, bars: int) -> PairScreen:
    return PairScreen(RecentMarket.of(history.prices, bars))


@lru_cache(maxsize=1)
def hedge_finder(history: History, held: Prices | None) -> HedgeFinder:
    """`held` are the prices of the book's assets."""
    return HedgeFinder(_with_held(history, held).until(int(history.times[-1])))


@lru_cache(maxsize=1)
def risk_model(history: History, held: Prices | None) -> RiskModel:
    return RiskModel(_with_held(history, held))


def _with_held(history: History, held: Prices | None) -> Prices:
    return history.prices if held is None else with_held(history.prices, held)
