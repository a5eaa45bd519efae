"""The covariance of the coming bars' returns: a market move, plus each asset's own move.

Which own moves go together changes slowly, so that is learnt from a long past. Betas and the size of own
moves change faster, and lean on the newest bars. Bars in which all own moves were large count for less.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Floats
from models.median import row_medians

MOST_RETURNS = 2_880

# A bar's weight is (1 + age / bars) ** -power.
_SLOW, _FAST = (1_000, 1.0), (80, 1.5)
# That is multiplied by (floor + the variance of its own moves over the mean bar's) ** -power.
_VARIANCE_FLOOR, _VARIANCE_POWER = 0.1, 0.7
# In typical sizes. Real jumps stay below it, and a wrong close does not.
_LARGEST_RETURN = 25.0
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class MarketCovariance:
    """Vectors are (assets,). An asset that never moved has zeros."""

    beta: Floats
    """Each asset's move when the typical asset moves by one."""
    market_variance: float
    own_sd: Floats
    own_correlation: Floats
    """(assets, assets)."""

    @cached_property
    def matrix(self) -> Floats:
        market = self.market_variance * np.outer(self.beta, self.beta)
        return market + self.own_correlation * np.outer(self.own_sd, self.own_sd)


def market_covariance(returns: Floats) -> MarketCovariance:
    """Estimate from (bars, assets) log returns with NaN for faults."""
    # Single precision is twice as fast, and far finer than the estimate.
    returns = returns[-MOST_RETURNS:].astype(np.float32)
    known, ages = np.isfinite(returns).astype(np.float32), np.arange(len(returns), dtype=np.float32)[::-1]
    returns[known == 0] = 0.0

    def mean(weights: Floats, table: Floats) -> Floats:
        return weights @ table / (weights @ known + _TINY)

    slow, fast = ((1 + ages / bars) ** -power for bars, power in (_SLOW, _FAST))
    size = mean(slow, np.abs(returns))
    scaled = np.clip(returns / (size + _TINY), -_LARGEST_RETURN, _LARGEST_RETURN)
    market = row_medians(np.where(known * size, scaled, np.nan))

    def loading(weights: Floats) -> Floats:
        return (weights * market) @ scaled / ((weights * market**2) @ known + _TINY)

    own = scaled - np.outer(market, loading(slow)) * known
    own_size = np.abs(own)
    bar_variance = (own_size @ (1 / (mean(slow, own_size) + _TINY)) / (known.sum(axis=1) + _TINY)) ** 2
    discount = (_VARIANCE_FLOOR + bar_variance / (bar_variance.mean() + _TINY)) ** -_VARIANCE_POWER
    slow, fast = slow * discount, fast * discount

    own *= np.sqrt(slow)[:, None]
    products = (own.T @ own).astype(float)
    lengths = np.sqrt(np.diag(products)) + _TINY
    growth = mean(fast, own_size) / (mean(slow, own_size) + _TINY)
    typical_growth, typical_size = (float(np.median(x[x > 0])) if x.any() else 1.0 for x in (growth, size))
    return MarketCovariance(
        beta=(loading(fast) * size).astype(float) / typical_size,
        market_variance=float(np.average(market**2, weights=slow)) * typical_size**2,
        own_sd=size * lengths / np.sqrt(slow @ known + _TINY) * growth / typical_growth,
        own_correlation=products / np.outer(lengths, lengths),
    )
