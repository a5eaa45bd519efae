"""The loss that fixed values should pass one time in twenty over the next 24 bars, from the past alone.

A fitted rule scales the book's usual move by its recent volatility. That is then corrected by the book's
own past errors, more and more as they accumulate.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from models.arrays import Floats, Mask
from models.portfolio.risk_rule import RISK_BARS, TAIL, RiskRule

FEWEST_RETURNS = 48
RISK_INPUTS = ("book, half-life 12", "book, half-life 48", "own moves of shorts", "own moves of longs")
"""Each is the log of a recent size of move over its long-run size."""

_RECENT, _MEDIUM, _LONG = 12, 48, 336
# With this many past errors, they count as much as the fitted rule.
_PRIOR_BARS = 3_000
_WIDEST_RATIO = 20.0


class RiskTrack(NamedTuple):
    """Amounts of money for each bar, NaN where unknown."""

    value_at_risk: Floats
    later_loss: Floats
    """What the next bars really lost."""
    shortfall: float
    """The mean loss beyond the newest value at risk."""


def risk_inputs(moves: Floats, market: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The long-run size of the book's move at each bar, and (bars, `RISK_INPUTS`).

    `moves` is (bars, held assets) simple returns, and `market` the whole market's median one.
    """
    book = np.abs(moves @ values)
    recent, medium, usual = (_moving_mean(book, half_life) for half_life in (_RECENT, _MEDIUM, _LONG))
    own = np.abs((moves - market[:, None]) * values)
    own_recent, own_usual = (_moving_mean(own, half_life) ** 2 for half_life in (_RECENT, _LONG))

    def own_growth(side: Mask) -> Floats:
        return np.sqrt(np.where(side, own_recent, own_usual).sum(axis=1) / own_usual.sum(axis=1))

    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.column_stack(
            [recent / usual, medium / usual, own_growth(values < 0), own_growth(values > 0)]
        )
    return usual, np.log(np.clip(np.nan_to_num(ratios, nan=1.0), 1 / _WIDEST_RATIO, _WIDEST_RATIO))


def later_losses(moves: Floats, values: Floats) -> Floats:
    """What the values lost over the horizon after each bar."""
    growth = pd.DataFrame(np.log1p(moves)).rolling(RISK_BARS).sum().shift(-RISK_BARS).to_numpy()
    return np.asarray(-np.expm1(growth) @ values)


def track_risk(moves: Floats, market: Floats, values: Floats, rule: RiskRule) -> RiskTrack:
    """Estimate the risk at every bar. The arguments are those of `risk_inputs`."""
    usual, inputs = risk_inputs(moves, market, values)
    fitted, losses = usual * np.exp(inputs @ rule.coefficients + rule.intercept), later_losses(moves, values)
    # An error is known only once its horizon has passed.
    errors = pd.Series(losses / np.where(fitted > 0, fitted, np.nan)).shift(RISK_BARS)
    counts = errors.notna().cumsum().to_numpy()
    trust = counts / (counts + _PRIOR_BARS)
    quantile = errors.expanding().quantile(1 - TAIL).fillna(1.0).clip(lower=0).to_numpy()
    value_at_risk = fitted * (1 + trust * (quantile - 1))
    tail = errors[errors > quantile[-1]]
    beyond = tail.mean() if len(tail) else rule.shortfall
    shortfall = fitted[-1] * (rule.shortfall + trust[-1] * (beyond - rule.shortfall))
    return RiskTrack(value_at_risk, losses, float(shortfall))


def _moving_mean(table: Floats, half_life: int) -> Floats:
    means = pd.DataFrame(table).ewm(halflife=half_life, min_periods=FEWEST_RETURNS, ignore_na=True).mean()
    return np.asarray(means).reshape(table.shape)
