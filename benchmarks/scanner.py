"""The scanner against a loop over statsmodels' `coint`, and how long its tradeable pairs last.

python -m benchmarks.scanner PATH
"""

import sys
import time

import numpy as np
from statsmodels.tsa.stattools import coint

from benchmarks.common import best_seconds, complete_slice, read_panel
from models.pairs.cointegration import engle_granger, p_values
from services.core.costs import Costs
from services.core.prices import Prices
from services.desk.defaults import LAGS, WINDOW_BARS
from services.desk.obstacles import Obstacle
from services.desk.scanner import HELD_P, scan_pairs
from services.desk.windows import first_series
from services.engine.quality import series_starts

_ASSETS = 300
_LOOPED_PAIRS = 3_000


def race(prices: Prices) -> None:
    """The loop is timed on a sample of the pairs, and does one test where the scanner does three."""
    prices = complete_slice(prices, min(_ASSETS, len(prices.assets)), 2 * WINDOW_BARS)
    scan = scan_pairs(prices, Costs())
    ours = best_seconds(lambda: scan_pairs(prices, Costs()))
    logs = np.log(prices.closes[-WINDOW_BARS:, [prices.column(name) for name in scan.assets]])
    rows = np.random.default_rng(0).permutation(len(scan))[:_LOOPED_PAIRS]
    a, b, stats = (scan.columns[name][rows] for name in ("a", "b", "coint_stat"))
    began = time.perf_counter()
    expected = [
        coint(logs[:, i], logs[:, j], maxlag=LAGS, autolag=None)[0] for i, j in zip(a, b, strict=True)
    ]
    loop = (time.perf_counter() - began) * len(scan) / len(rows)
    print(f"{len(scan):,} pairs: scanner {ours:.3f} s, loop {loop:.1f} s, {loop / ours:.0f} times as fast.")
    print(f"Largest difference in {len(rows):,} statistics: {np.abs(stats - expected).max():.1e}")


def persistence(prices: Prices) -> None:
    """Scan each window, and test its pairs in the next. A pair that loses a leg has not held."""
    held, tradeable = [], []
    ends = range(WINDOW_BARS, len(prices) - WINDOW_BARS + 1, WINDOW_BARS)
    for end in ends:
        scan = scan_pairs(prices[:end], Costs())
        following = prices[end : end + WINDOW_BARS]
        later = first_series(following, series_starts(following))[:, list(map(prices.column, scan.assets))]
        logs = np.log(later[np.isfinite(later).any(axis=1)])
        test = engle_granger(logs, scan.columns["a"], scan.columns["b"], LAGS)
        held.append((p_values(test.stat) <= HELD_P) & (test.bars == len(logs)))
        tradeable.append(scan.columns["obstacle"] == Obstacle.NONE)
    every, chosen = np.concatenate(held), np.concatenate(held)[np.concatenate(tradeable)]
    print(f"Over {len(ends)} windows, passed a plain 5% test in the next window:")
    print(
        f"{chosen.mean():.1%} of {len(chosen):,} tradeable pairs, {every.mean():.1%} of all {len(every):,}."
    )


if __name__ == "__main__":
    panel = read_panel(sys.argv[1])
    race(panel)
    persistence(panel)
