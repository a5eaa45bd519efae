"""A walk forward through history: form pairs on the past, trade the next period, repeat."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.pairs.relation import follow_relation
from models.pairs.spread import complete_rows
from models.pairs.trading import SIDES, Signals, last_prices, profit_path, trade_spans
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.times import DAY_MS
from services.desk.defaults import FEWEST_TRADING_BARS, RECENT_BARS
from services.desk.fitting import fit_usual_relation
from services.desk.plan import Plan
from services.desk.rules import FormedPair, form_copula, form_z_score, most_central
from services.desk.windows import current_series, first_series
from services.engine.quality import clean_returns, series_starts

Z_SCORE, COPULA = "z-score", "copula"
_DELISTED_AFTER_BARS = 24
_LEAST_COVERAGE = 0.98
_YEAR_MS = 365.25 * DAY_MS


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
    """Both legs' value at entry, where the starting capital is 1."""
    net: float
    """Profit after costs, as a share of the stake."""
    costs: float


@dataclass(eq=False)
class Variant:
    rule: str
    stands_aside: bool
    times: Ints
    equity: Floats
    """After each bar, from a starting capital of 1."""
    trades: list[SimulatedTrade] = field(default_factory=list)

    @property
    def drawdown(self) -> Floats:
        return self.equity / np.maximum.accumulate(self.equity) - 1

    @cached_property
    def figures(self) -> dict[str, float]:
        """NaN where a figure needs trades that were not made."""
        alive = self.equity[:-1] > 0
        returns = self.equity[1:][alive] / self.equity[:-1][alive] - 1
        bars_a_year = (len(self.times) - 1) * _YEAR_MS / (self.times[-1] - self.times[0])
        return {
            "net_return": float(self.equity[-1] - 1),
            "sharpe": float(returns.mean() / returns.std() * bars_a_year**0.5) if returns.std() else np.nan,
            "max_drawdown": float(self.drawdown.min()),
            "trades": len(self.trades),
            "win_rate": float(np.mean([trade.net > 0 for trade in self.trades])) if self.trades else np.nan,
            "costs_paid": float(sum(trade.stake * trade.costs for trade in self.trades)),
        }


def run_backtest(prices: Prices, plan: Plan, progress: Progress) -> list[Variant]:
    """Both rules, each without and with standing aside after a break. `progress` may raise to cancel."""
    prices = _in_order(prices)
    if len(prices.assets) < 2 or len(prices) < plan.formation_bars + FEWEST_TRADING_BARS:
        raise UserError(
            f"The backtest needs 2 assets and {plan.formation_bars + FEWEST_TRADING_BARS:,} bars, "
            f"and these prices have {len(prices.assets):,} and {len(prices):,}. "
            "A shorter formation period needs fewer bars."
        )
    if plan.reference is not None:
        plan = replace(plan, reference=prices.assets[prices.column(plan.reference)])
    elif "BTC" in prices.assets:
        plan = replace(plan, reference="BTC")
    times = prices.times[plan.formation_bars - 1 :]
    variants = [
        Variant(r, aside, times, np.ones(len(times))) for r in (Z_SCORE, COPULA) for aside in (False, True)
    ]
    starts, returns = series_starts(prices), clean_returns(prices)
    for first in range(0, len(times) - 1, plan.trading_bars):
        progress("Walking forward", first / len(times))
        rows = slice(first, first + plan.formation_bars + plan.trading_bars)
        period = _Period(prices[rows], starts[rows], returns[rows], plan)
        for variant in variants:
            capital = variant.equity[first]
            profit = period.trade(variant, capital)
            variant.equity[first + 1 :][: len(profit)] = np.maximum(capital + profit, 0) if capital else 0
    return variants


def _in_order(prices: Prices) -> Prices:
    """Columns by name, which fixes each pair's direction, and no holiday on which one asset trades."""
    columns = np.argsort(prices.assets)
    rows = np.flatnonzero(np.isfinite(prices.closes).sum(axis=1) >= min(2, len(columns) - 1))
    closes = prices.closes[np.ix_(rows, columns)]
    return Prices(prices.times[rows], tuple(sorted(prices.assets)), closes, prices.interval_ms)


class _Period:
    """A formation window and the bars traded after it, over the assets that the window alone admits."""

    def __init__(self, prices: Prices, starts: Mask, returns: Floats, plan: Plan) -> None:
        self._plan, formed = plan, plan.formation_bars
        past = current_series(prices[:formed], starts[:formed])
        known = np.isfinite(past)
        moving = (past[-RECENT_BARS:] != past[-1]).any(axis=0, where=known[-RECENT_BARS:])
        admitted = np.flatnonzero(known[0] & known[-1] & (known.mean(axis=0) >= _LEAST_COVERAGE) & moving)
        self._assets = tuple(prices.assets[i] for i in admitted)
        self._times, self._returns = prices.times[formed:], returns[:, admitted]
        self._later = first_series(prices[formed:], starts[formed:])[:, admitted]
        self._later_logs = np.log(self._later)
        self._formed: dict[str, list[FormedPair]] = {Z_SCORE: [], COPULA: []}
        if len(admitted) >= 2:
            self._form(np.log(last_prices(past[:, admitted])))

    def trade(self, variant: Variant, capital: float) -> Floats:
        """Add the period's trades to the variant, and return its profit so far at each bar."""
        profit = np.zeros(len(self._times))
        for pair in self._formed[variant.rule] if capital else ():
            signals = pair.read(self._later_logs)
            if variant.stands_aside:
                broken = dict.fromkeys(SIDES, self._broken(pair))
                signals = replace(signals, give_up={**signals.give_up, "break": broken})
            for trade, first, path in self._trades(pair, signals, capital * pair.share):
                variant.trades.append(trade)
                profit[first:] += trade.stake * np.pad(path, (0, len(profit) - first - len(path)), "edge")
        return profit

    def _form(self, logs: Floats) -> None:
        plan, assets = self._plan, self._assets
        self._formed[Z_SCORE] = form_z_score(logs, plan.costs)
        if plan.reference is None or plan.reference in assets:
            reference = most_central(logs) if plan.reference is None else assets.index(plan.reference)
            self._formed[COPULA] = form_copula(logs, reference, plan.costs)

    def _broken(self, pair: FormedPair) -> Mask:
        returns = self._returns[:, pair.legs]
        relation = fit_usual_relation(returns[: self._plan.formation_bars])
        if relation is None:
            return np.zeros(len(self._times), bool)
        return follow_relation(returns[self._plan.formation_bars :], relation).broken_bars > 0

    def _trades(
        self, pair: FormedPair, signals: Signals, stake: float
    ) -> list[tuple[SimulatedTrade, int, Floats]]:
        closes, costs = self._later[:, pair.legs], self._plan.costs
        rows, end_reason = self._end(closes)
        marks, days = last_prices(closes), self._times / DAY_MS
        a, b = (self._assets[leg] for leg in pair.legs)
        trades = []
        for side, first, last, reason in trade_spans(signals, complete_rows(closes[:rows]), end_reason):
            held, weights = slice(first, last + 1), side * pair.weights
            path, paid = profit_path(weights, marks[held], days[held], costs.per_fill, costs.daily_carry)
            opened, closed = self._times[[first, last]].tolist()
            trade = SimulatedTrade(
                a, b, tuple(weights.tolist()), opened, closed, reason, stake, float(path[-1]), paid
            )
            trades.append((trade, first, path))
        return trades

    def _end(self, closes: Floats) -> tuple[int, str]:
        """How many bars the pair can be held. A delisting shows only once a leg has long been silent."""
        rows = np.arange(len(closes))
        silence = rows - np.maximum.accumulate(np.where(complete_rows(closes), rows, -1))
        if len(gone := np.flatnonzero(silence >= _DELISTED_AFTER_BARS)):
            return int(gone[0]) + 1, "delisted"
        return len(closes), "period end" if len(closes) == self._plan.trading_bars else "end of data"
