"""The backtest's two rules: which pairs each forms on the past, and how it reads later prices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.pairs.cointegration import Cointegration, discovery_line, engle_granger, p_values
from models.pairs.copulas import conditional_probabilities, kendall_tau, quick_copula
from models.pairs.margins import Empirical
from models.pairs.trading import Signals, copula_signals, z_score_signals
from services.core.costs import Costs
from services.core.positions import Levels
from services.desk.defaults import LAGS
from services.desk.fitting import fit_spreads
from services.desk.obstacles import LegTable, move_together, obstacles
from services.desk.plan import Plan
from services.desk.scanner import FALSE_DISCOVERY_RATE
from services.desk.statuses import Obstacle

_PAIRS_AT_ONCE = 32
_COPULA_P = 0.10
_COPULA_ENTRY = _COPULA_EXIT = 0.10


@dataclass(frozen=True, eq=False)
class FormedPair:
    """A pair that a rule has chosen for one period."""

    legs: list[int]
    weights: Floats
    """The legs' signed values on the long side."""
    share: float
    """Of the capital, for both legs together."""
    read: Callable[[Floats], Signals]
    """Takes later log prices, with the formation window's columns."""


def form_z_score(legs: LegTable, plan: Plan) -> list[FormedPair]:
    """The tradeable pairs with the strongest test, no asset twice."""
    a, b = np.triu_indices(legs.logs.shape[1], 1)
    test = engle_granger(legs.logs, a, b, LAGS)
    p = p_values(np.nan_to_num(test.stat))
    left = np.flatnonzero((p <= discovery_line(p, FALSE_DISCOVERY_RATE)) & move_together(test))
    left = left[np.argsort(test.stat[left])]
    formed: list[FormedPair] = []
    # Thousands may pass, so only the best few are looked into at a time.
    while len(left) and len(formed) < plan.pairs:
        best, left = left[:_PAIRS_AT_ONCE], left[_PAIRS_AT_ONCE:]
        tradeable, _ = _tradeable(legs, a[best], b[best], highest_p=1.0, costs=plan.costs)
        for pair in best[tradeable]:
            columns = [int(a[pair]), int(b[pair])]
            if len(formed) < plan.pairs and not any(set(columns) & set(each.legs) for each in formed):
                formed.append(z_score_pair(legs.logs, columns, plan.levels, 1 / plan.pairs))
        taken = [leg for each in formed for leg in each.legs]
        left = left[~np.isin(a[left], taken) & ~np.isin(b[left], taken)]
    return formed


def form_copula(table: LegTable, reference: int, costs: Costs) -> list[FormedPair]:
    """Tadi and Witzany (2025): a copula on two spreads against the reference, whose own legs cancel."""
    logs, others = table.logs, np.delete(np.arange(table.logs.shape[1]), reference)
    tradeable, test = _tradeable(table, np.full(len(others), reference), others, _COPULA_P, costs)
    passed = np.flatnonzero(tradeable & (test.hedge_ratio > 0))
    if len(passed) < 2:
        return []
    chosen = sorted(passed, key=lambda i: -kendall_tau(logs[:, [reference, int(others[i])]]))[:2]
    legs, ratios = others[chosen].tolist(), test.hedge_ratio[chosen]

    def spreads(rows: Floats) -> Floats:
        return rows[:, [reference]] - ratios * rows[:, legs]

    margins = [Empirical(spread) for spread in spreads(logs).T]

    def uniforms(rows: Floats) -> Floats:
        return np.column_stack([margin.cdf(x) for margin, x in zip(margins, spreads(rows).T, strict=True)])

    model = quick_copula(uniforms(logs))

    def read(rows: Floats) -> Signals:
        return copula_signals(conditional_probabilities(model, uniforms(rows)), _COPULA_ENTRY, _COPULA_EXIT)

    return [FormedPair(legs, ratios * [-1, 1] / ratios.sum(), 1.0, read)]


def most_central(logs: Floats) -> int:
    """The column whose returns follow the market's median most closely."""
    returns = np.diff(logs, axis=0)
    return int(np.argmax(np.median(returns, axis=1) @ returns / np.linalg.norm(returns, axis=0)))


def z_score_pair(logs: Floats, legs: list[int], levels: Levels, share: float) -> FormedPair:
    """Freeze the spread of two columns, to be read by the level rule."""
    fit = fit_spreads(logs[:, legs], np.array([0]), np.array([1]))
    weights = np.r_[1, -fit.hedge_ratio]

    def read(rows: Floats) -> Signals:
        return z_score_signals(fit.z_scores(*rows[:, legs].T), levels.entry, levels.exit, levels.stop)

    return FormedPair(legs, weights / np.abs(weights).sum(), share, read)


def _tradeable(
    legs: LegTable, a: Ints, b: Ints, highest_p: float, costs: Costs
) -> tuple[Mask, Cointegration]:
    """Which of these pairs have no obstacle, and their test."""
    columns, places = np.unique([a, b], return_inverse=True)
    legs, (a, b) = legs.select(columns), places.reshape(2, -1)
    test, fit = engle_granger(legs.logs, a, b, LAGS), fit_spreads(legs.logs, a, b)
    return obstacles(legs, a, b, test, fit, ~(p_values(test.stat) <= highest_p), costs) == Obstacle.NONE, test
