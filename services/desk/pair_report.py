"""Works out all that the `pair` command reports."""

from dataclasses import dataclass

import numpy as np

from models.pairs.copulas import Criterion
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.settings import Settings
from services.desk.dependence import Dependence, fit_dependence
from services.desk.figures import SpreadPaths, spread_paths
from services.desk.scanner import PairScreen
from services.desk.tickets import Ticket, tickets
from services.desk.verdict import Judgement, judge_in_market
from services.desk.windows import PairWindow, RecentMarket
from services.engine.views import latest_network


@dataclass(frozen=True, eq=False)
class PairReport:
    window: PairWindow
    judgement: Judgement
    notional: float
    tickets: dict[str, Ticket]
    sizing: str
    lags: int
    paths: SpreadPaths | None
    partial: float
    dependence: Dependence | str
    """Or why there is none."""


def pair_report(
    prices: Prices,
    names: tuple[str, str],
    *,
    bars: int,
    lags: int,
    notional: float,
    sizing: str,
    costs: Costs,
    margin: str | None,
    criterion: Criterion,
) -> PairReport:
    """Judge the pair on its newest `bars`, size its trade, and fit its copulas."""
    judgement = judge_in_market(PairScreen(RecentMarket.of(prices, bars), lags), *names, costs)
    window, spread = judgement.window, judgement.spread
    dependence: Dependence | str
    try:
        dependence = fit_dependence(window.returns[window.complete], margin, criterion)
    except UserError as error:
        dependence = str(error)
    return PairReport(
        window=window,
        judgement=judgement,
        notional=notional,
        tickets=tickets(judgement, notional, costs),
        sizing=sizing,
        lags=lags,
        paths=spread_paths(window, spread) if spread else None,
        partial=_partial_correlation(prices, window.a, window.b) if spread else np.nan,
        dependence=dependence,
    )


def _partial_correlation(prices: Prices, a: str, b: str) -> float:
    """The pair's link in the newest network. NaN for a basket, or without a network."""
    network = latest_network(prices, Settings()) if {a, b} <= set(prices.assets) else None
    return float(network.partial[prices.column(a), prices.column(b)]) if network else np.nan
