"""Small simulated markets for the engine's tests."""

import numpy as np

from services.core.prices import Prices
from services.core.times import HOUR_MS

START_MS = 1_704_067_200_000  # Monday 2024-01-01


def sector_returns(bars=1_000, assets=12, seed=0):
    """Gaussian and stationary: one market, and sectors of three."""
    rng = np.random.default_rng(seed)
    sectors = rng.standard_normal((bars, -(-assets // 3)))[:, np.arange(assets) // 3]
    return 0.01 * (rng.standard_normal((bars, 1)) + 0.5 * sectors + 0.4 * rng.standard_normal((bars, assets)))


def prices_from(returns, interval_ms=HOUR_MS, times=None):
    times = START_MS + interval_ms * np.arange(len(returns)) if times is None else times
    names = tuple(f"A{asset:02}" for asset in range(returns.shape[1]))
    return Prices(times, names, 100 * np.exp(np.cumsum(returns, axis=0)), interval_ms)


def decoupled(returns, asset, first, bars=96):
    changed = returns.copy()
    changed[first : first + bars, asset] = np.random.default_rng(first).permutation(returns[:, asset])[:bars]
    return changed


def random_correlation(rng, assets, bars):
    """Singular where there are fewer bars than assets."""
    common = rng.standard_normal((bars, 2)) @ rng.normal(1, 1, (2, assets))
    return np.corrcoef((common + rng.standard_normal((bars, assets))).T)
