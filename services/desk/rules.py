"""The backtest's two rules: which pairs each forms on the past, and how it reads later prices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.pairs.cointegration import engle_granger, p_values, q_values
from models.pairs.copulas import conditional_probabilities, kendall_tau, quick_copula
from models.pairs.margins import Empirical
from models.pairs.trading import Signals, copula_signals, z_score_signals
from services.core.costs import Costs
from services.core.positions import Levels
from services.desk.defaults import LAGS
from services.desk.fitting import fit_spreads
from services.desk.obstacles import Obstacle, obstacles
from services.desk.scanner import FALSE_DISCOVERY_RATE

Z_SCORE_PAIRS = 5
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


def form_z_score(logs: Floats, costs: Costs) -> list[FormedPair]:
    """The scanner's best tradeable pairs, no asset twice."""
    a, b = np.triu_indices(logs.shape[1], 1)
    test = engle_granger(logs, a, b, LAGS)
    passed = q_values(p_values(np.nan_to_num(test.stat))) <= FALSE_DISCOVERY_RATE
    left = passed & (obstacles(logs, a, b, test, costs) == Obstacle.NONE)
    formed: list[FormedPair] = []
    while left.any() and len(formed) < Z_SCORE_PAIRS:
        best = np.argmin(np.where(left, test.stat, np.inf))
        legs = [int(a[best]), int(b[best])]
        left &= ~np.isin(a, legs) & ~np.isin(b, legs)
        formed.append(_z_score_pair(logs, legs, Levels()))
    return formed


def form_copula(logs: Floats, reference: int, costs: Costs) -> list[FormedPair]:
    """Tadi and Witzany (2025): a copula on two spreads against the reference, whose own legs cancel."""
    others = np.delete(np.arange(logs.shape[1]), reference)
    references = np.full(len(others), reference)
    test = engle_granger(logs, references, others, LAGS)
    clear = obstacles(logs, references, others, test, costs) == Obstacle.NONE
    passed = np.flatnonzero(clear & (p_values(test.stat) <= _COPULA_P) & (test.hedge_ratio > 0))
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


def _z_score_pair(logs: Floats, legs: list[int], levels: Levels) -> FormedPair:
    fit = fit_spreads(logs[:, legs], np.array([0]), np.array([1]))
    weights = np.r_[1, -fit.hedge_ratio]

    def read(rows: Floats) -> Signals:
        return z_score_signals(fit.z_scores(*rows[:, legs].T), levels.entry, levels.exit, levels.stop)

    return FormedPair(legs, weights / np.abs(weights).sum(), 1 / Z_SCORE_PAIRS, read)
