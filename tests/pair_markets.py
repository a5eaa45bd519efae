"""Simulated pairs and markets for the pair desk's tests."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from services.core.prices import Prices
from services.core.times import HOUR_MS
from services.engine.history import Standing, blank_history
from services.engine.quality import clean_prices, clean_returns

START_MS = 1_700_000_000_000 // HOUR_MS * HOUR_MS


def prices_of(logs, names=None):
    names = names or [f"W{n:03}" for n in range(logs.shape[1])]
    times = START_MS + HOUR_MS * np.arange(len(logs))
    return Prices(times, tuple(names), 100 * np.exp(logs), HOUR_MS)


def walks(random, bars, assets):
    return np.cumsum(0.01 * random.standard_normal((bars, assets)), axis=0)


def reverting(shocks, half_life=5):
    return lfilter([1], [1, -(0.5 ** (1 / half_life))], shocks)


def pair_logs(random, bars, noise=0.004, half_life=5, hedge_ratio=1.2):
    """(bars, 2): the first leg follows the second."""
    b = walks(random, bars, 1)[:, 0]
    return np.column_stack([hedge_ratio * b + reverting(noise * random.standard_normal(bars), half_life), b])


def decoupled(logs, first, random, leg=0):
    """From bar `first`, one leg moves as much as ever, but by itself."""
    logs = logs.copy()
    size = np.diff(logs[:first, leg]).std()
    logs[first:, leg] = logs[first - 1, leg] + np.cumsum(size * random.standard_normal(len(logs) - first))
    return logs


def market_with_pair(seed, bars=1500, others=6):
    """AAA follows BBB among unrelated walks."""
    random = np.random.default_rng(seed)
    logs = np.column_stack([pair_logs(random, bars), walks(random, bars, others)])
    return prices_of(logs, ["AAA", "BBB", *(f"W{n:03}" for n in range(others))])


def with_closes(prices, change):
    closes = prices.closes.copy()
    change(closes)
    return replace(prices, closes=closes)


def history_of(prices):
    """The parts of the engine's history that the desk reads."""
    blank = blank_history(prices.assets, prices.interval_ms, len(prices))
    returns = clean_returns(prices).astype(np.float32)
    standing = np.where(clean_prices(prices).starts, Standing.NEW_SERIES, Standing.SCORED)
    return replace(blank, times=prices.times, closes=prices.closes, returns=returns, standing=standing)


def sector_market(seed, bars=1500):
    """Twelve coins that follow the market, in three sectors: A0 to A3, B0 to B3, and BTC with C1 to C3."""
    random = np.random.default_rng(seed)
    logs = (
        walks(random, bars, 1)
        + 0.5 * np.repeat(walks(random, bars, 3), 4, axis=1)
        + 0.4 * walks(random, bars, 12)
    )
    return prices_of(logs, [f"{sector}{n}".replace("C0", "BTC") for sector in "ABC" for n in range(4)])


def mixed_market(seed):
    """Twelve coins that keep near each other, some stretched, broken, holed, stuck or pegged."""
    random = np.random.default_rng(seed)
    half_lives = (3, 5, 5, 8, 8, 15, 25, 40, 5, 5, 5, 5)
    own = np.column_stack([reverting(0.004 * random.standard_normal(1500), life) for life in half_lives])
    logs = decoupled(walks(random, 1500, 1) + own, 1470, random, leg=1)
    logs[-20:, 2] += np.linspace(0, 0.035, 20)
    logs[-300, 8] = logs[-2:, 9] = np.nan
    logs[-30:, 10] = logs[-31, 10]
    logs[:, 11] = np.log(0.01) + own[:, 11] / 20
    return prices_of(logs)
