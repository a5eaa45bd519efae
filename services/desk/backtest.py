"""A walk forward through history: form pairs on the past, trade the next period, repeat."""

from dataclasses import replace

import numpy as np

from models.arrays import Floats, Mask
from models.pairs.relation import follow_relation
from models.pairs.spread import complete_rows
from models.pairs.trading import SIDES, Signals, last_prices, profit_path, trade_spans
from services.core.errors import UserError
from services.core.prices import Prices
from services.core.progress import Progress
from services.core.times import DAY_MS
from services.desk.defaults import FEWEST_TRADING_BARS, RECENT_BARS
from services.desk.fitting import fit_usual_relation
from services.desk.liquidity import is_coarse, is_pegged
from services.desk.obstacles import LegTable
from services.desk.plan import Plan
from services.desk.results import SimulatedTrade, Variant
from services.desk.strategies import FormedPair, form_copula, form_z_score, most_central, z_score_pair
from services.desk.windows import current_series, first_series
from services.engine.quality import clean_prices

Z_SCORE, COPULA = "z-score", "copula"
_DELISTED_AFTER_BARS = 24
_LEAST_COVERAGE = 0.98


def run_backtest(prices: Prices, plan: Plan, progress: Progress) -> list[Variant]:
    """Run each rule without and with standing aside after a break. `progress` may raise to cancel."""
    prices = _in_order(prices, plan.pair)
    if len(prices.assets) < 2 or len(prices) < plan.formation_bars + FEWEST_TRADING_BARS:
        raise UserError(
            f"The backtest needs 2 assets and {plan.formation_bars + FEWEST_TRADING_BARS:,} bars, "
            f"and these prices have {len(prices.assets):,} and {len(prices):,}. "
            "A shorter formation period needs fewer bars."
        )
    if plan.reference is not None and not plan.pair:
        plan = replace(plan, reference=prices.assets[prices.column(plan.reference)])
    elif "BTC" in prices.assets:
        plan = replace(plan, reference="BTC")
    times = prices.times[plan.formation_bars - 1 :]
    offsets = np.arange(plan.starts) * plan.trading_bars // plan.starts
    offsets = offsets[offsets + FEWEST_TRADING_BARS < len(times)].tolist()
    cleaned = clean_prices(prices)
    prices, series, returns = cleaned.tradeable, cleaned.starts, cleaned.returns
    variants = [
        Variant(rule, aside, times, np.ones((len(offsets), len(times))), repairs=cleaned.repairs)
        for rule in ([Z_SCORE] if plan.pair else [Z_SCORE, COPULA])
        for aside in (False, True)
    ]
    for start, offset in enumerate(offsets):
        for first in range(offset, len(times) - 1, plan.trading_bars):
            progress("Walking forward", (start + first / len(times)) / len(offsets))
            rows = slice(first, first + plan.formation_bars + plan.trading_bars)
            period = _Period(prices[rows], series[rows], returns[rows], plan, start)
            for variant in variants:
                equity = variant.equities[start]
                profit = len(offsets) * period.trade(variant, equity[first] / len(offsets))
                equity[first + 1 :][: len(profit)] = np.maximum(equity[first] + profit, 0)
    return variants


def _in_order(prices: Prices, pair: tuple[str, str] | None) -> Prices:
    """The chosen pair, or else all columns by name, which fixes each pair's direction.

    Holidays on which one asset trades are left out.
    """
    assets = [prices.assets[prices.column(name)] for name in pair] if pair else sorted(prices.assets)
    if len(set(assets)) < len(assets):
        raise UserError(f"A pair needs two different assets, not {assets[0]} twice.")
    prices = prices.select(assets)
    return prices[np.isfinite(prices.closes).sum(axis=1) >= min(2, len(assets) - 1)]


class _Period:
    """A formation window and the bars traded after it, over the assets that the window alone admits."""

    def __init__(self, prices: Prices, starts: Mask, returns: Floats, plan: Plan, start: int) -> None:
        self._plan, self._start, formed = plan, start, plan.formation_bars
        past = current_series(prices[:formed], starts[:formed])
        known = np.isfinite(past)
        moving = (past[-RECENT_BARS:] != past[-1]).any(axis=0, where=known[-RECENT_BARS:])
        admitted = np.flatnonzero(known[0] & known[-1] & (known.mean(axis=0) >= _LEAST_COVERAGE) & moving)
        self._assets = tuple(prices.assets[i] for i in admitted)
        self._times, self._returns = prices.times[formed:], returns[:, admitted]
        self._later = first_series(prices[formed:], starts[formed:])[:, admitted]
        self._funding = prices[formed:].funding_per_bar()[:, admitted]
        self._later_logs = np.log(self._later)
        self._formed: dict[str, list[FormedPair]] = {Z_SCORE: [], COPULA: []}
        if len(admitted) >= 2:
            self._form(past[:, admitted])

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

    def _form(self, closes: Floats) -> None:
        plan, assets, logs = self._plan, self._assets, np.log(last_prices(closes))
        if plan.pair:
            self._formed[Z_SCORE] = [z_score_pair(logs, [0, 1], plan.levels, 1.0)]
            return
        table = LegTable(logs, self._returns[: len(logs)], is_pegged(closes), is_coarse(closes))
        self._formed[Z_SCORE] = form_z_score(table, plan)
        if plan.reference is None or plan.reference in assets:
            reference = most_central(logs) if plan.reference is None else assets.index(plan.reference)
            self._formed[COPULA] = form_copula(table, reference, plan.costs)

    def _broken(self, pair: FormedPair) -> Mask:
        """The traded bars at which the pair's relation is broken."""
        returns = self._returns[:, pair.legs]
        relation = fit_usual_relation(returns[: self._plan.formation_bars])
        if relation is None:
            return np.zeros(len(self._times), bool)
        return follow_relation(returns[self._plan.formation_bars :], relation).broken_bars > 0

    def _trades(
        self, pair: FormedPair, signals: Signals, stake: float
    ) -> list[tuple[SimulatedTrade, int, Floats]]:
        """Each trade, the row at which it opened, and its profit from there as a share of the stake."""
        closes, costs = self._later[:, pair.legs], self._plan.costs
        rows, end_reason = self._end(closes)
        marks, days = last_prices(closes), self._times / DAY_MS
        a, b = (self._assets[leg] for leg in pair.legs)
        trades = []
        for side, first, last, reason in trade_spans(
            signals, complete_rows(closes[:rows]), end_reason, self._plan.time_limit_bars
        ):
            held, weights = slice(first, last + 1), side * pair.weights
            growth, funding = marks[held] / marks[first], self._funding[held, pair.legs][1:]
            # Funding is paid on a leg's value at the time, and the flat rate on its value at entry.
            values = weights * np.where(np.isnan(funding), 1.0, growth[1:])
            carry = costs.carry(values, funding, np.diff(days[held])[:, None]).sum(axis=1)
            path, paid = profit_path(weights, growth, carry, costs.per_fill)
            opened, closed = self._times[[first, last]].tolist()
            trade = SimulatedTrade(
                a=a,
                b=b,
                weights=tuple(weights.tolist()),
                opened_ms=opened,
                closed_ms=closed,
                reason=reason,
                stake=stake,
                net=float(path[-1]),
                costs=paid,
                start=self._start,
            )
            trades.append((trade, first, path))
        return trades

    def _end(self, closes: Floats) -> tuple[int, str]:
        """How many bars the pair can be held, and why no longer. A long silence counts as a delisting."""
        rows = np.arange(len(closes))
        silence = rows - np.maximum.accumulate(np.where(complete_rows(closes), rows, -1))
        if len(gone := np.flatnonzero(silence >= _DELISTED_AFTER_BARS)):
            return int(gone[0]) + 1, "delisted"
        return len(closes), "period end" if len(closes) == self._plan.trading_bars else "end of data"
