"""A market's clusters: assets whose own moves go together, beyond the move of the whole market."""

from dataclasses import dataclass

import numpy as np

from models.portfolio.clusters import cluster_members
from models.portfolio.covariance import MOST_RETURNS, market_covariance
from services.core.prices import Prices
from services.desk.defaults import CLUSTER_BARS, WINDOW_BARS
from services.engine.quality import clean_returns


@dataclass(frozen=True)
class Cluster:
    assets: tuple[str, ...]
    """The most central first."""

    @property
    def name(self) -> str:
        """Such as ``SAND, MANA +3``."""
        return self.named_by(2)

    def named_by(self, count: int) -> str:
        others = len(self.assets) - count
        return ", ".join(self.assets[:count]) + (f" +{others}" if others > 0 else "")


def find_clusters(prices: Prices) -> tuple[Cluster, ...]:
    """Put each asset in one cluster, the largest first. They change only once in 168 bars of the clock."""
    period_ms = CLUSTER_BARS * prices.interval_ms
    settled = prices.until(int(prices.times[-1]) // period_ms * period_ms)
    newest = (settled if len(settled) >= WINDOW_BARS else prices)[-MOST_RETURNS:]
    prices = newest.select(sorted(prices.assets))
    correlation, names = market_covariance(clean_returns(prices)).own_correlation, np.array(prices.assets)
    return tuple(Cluster(tuple(names[members].tolist())) for members in cluster_members(correlation))
