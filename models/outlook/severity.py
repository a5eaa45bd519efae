"""Grades breaks by their expected cost, and raises the cost that comes without a break.

The loud line is set by the budget and the size of the watchlist, and never moves. So a wild week brings many
loud alerts, and leaves the monitor as keen as before.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.compiled import kernel

MINOR, MAJOR, CRITICAL = 1, 2, 3
USUAL_LINE, PER_LOG_RATE = 1.17, 1.22
"""The line for a budget of one alert per 1,000 asset-bars, and its rise for a budget e times smaller."""
_SMALLEST_WATCHLIST = 28
# Nothing is loud where trouble is less likely than not.
_LOWEST_LINE = 0.0
_CRITICAL_MARGIN = 2.5
# Lasting trouble alerts again after this many bars, sooner on a jump, or once it has grown.
_RENEWAL_BARS, _JUMP_RENEWAL_BARS, _GROWTH = 48, 12, 3.5
# It has passed once the score has stayed below this for this many bars.
_SETTLED_SCORE, _SETTLED_BARS = -0.6, 6


class Grader(NamedTuple):
    """What is remembered between bars. Vectors are (assets,)."""

    alert_score: Floats
    """The score at the last loud alert; NaN once that trouble has passed."""
    since_alert: Ints
    settled: Ints
    """Bars in a row with a low score."""


class Grades(NamedTuple):
    """Tables are (bars, assets)."""

    severity: Ints
    """Of the asset's alert, or 0 without one."""
    costly: Mask
    """A loud alert's trouble has not yet passed."""


def new_grader(assets: int) -> Grader:
    return Grader(np.full(assets, np.nan), np.zeros(assets, np.int64), np.zeros(assets, np.int64))


def loud_line(rate: float, assets: int) -> float:
    """The score from which trouble is loud, for a budget of `rate` loud alerts per bar."""
    rarity = np.log(max(assets, _SMALLEST_WATCHLIST) / rate / 1000)
    return float(max(USUAL_LINE + PER_LOG_RATE * rarity, _LOWEST_LINE))


@kernel
def grade(grader: Grader, line: float, trouble: Floats, jump: Floats, fresh: Mask, leaps: Mask) -> Grades:
    """Advance through (bars, assets) tables. An asset's score is the larger of `trouble` and `jump`.

    `fresh` marks new breaks, and `leaps` the bars in which the evidence of an open one leaps.
    """
    bars, assets = trouble.shape
    severity, costly = np.zeros((bars, assets), np.int8), np.zeros((bars, assets), np.bool_)
    alert_score, since_alert, settled = grader
    critical = max(line, USUAL_LINE) + _CRITICAL_MARGIN
    for bar in range(bars):
        for asset in range(assets):
            score, is_fresh = max(trouble[bar, asset], jump[bar, asset]), fresh[bar, asset]
            since_alert[asset] += 1
            if not np.isnan(score):
                settled[asset] = settled[asset] + 1 if score < _SETTLED_SCORE else 0
            # Breaks have a budget of their own, so a long watchlist need not make them quieter.
            needed = min(line, USUAL_LINE) if is_fresh or leaps[bar, asset] else line
            wait = _JUMP_RENEWAL_BARS if jump[bar, asset] >= needed else _RENEWAL_BARS
            last = alert_score[asset]
            grown = score >= last + _GROWTH or jump[bar, asset] > max(last, critical)
            is_news = np.isnan(last) or grown or since_alert[asset] >= wait
            if score >= needed and (is_fresh or is_news):
                alert_score[asset], since_alert[asset] = score, 0
                severity[bar, asset] = CRITICAL if score >= critical else MAJOR
            elif is_fresh:
                alert_score[asset], severity[bar, asset] = np.nan, MINOR
            elif settled[asset] >= _SETTLED_BARS:
                alert_score[asset] = np.nan
            costly[bar, asset] = not np.isnan(alert_score[asset])
    return Grades(severity, costly)
