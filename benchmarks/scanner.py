"""The scanner against a loop over statsmodels' `coint`, and which of its pairs hold afterwards.

python -m benchmarks.scanner PATH              the race
python -m benchmarks.scanner PATH FIRST_BAR    which pairs held, from that bar on
"""

import sys
import time

import numpy as np
import pandas as pd
from statsmodels.tsa.stattools import coint

from benchmarks.common import best_seconds, complete_slice, read_panel
from benchmarks.desk_cases import held_later, scans
from services.core.costs import Costs
from services.core.prices import Prices
from services.core.settings import Settings
from services.desk.defaults import LAGS, WINDOW_BARS
from services.desk.filters import in_one_cluster, linked
from services.desk.scanner import PairScan, scan_pairs
from services.desk.statuses import Obstacle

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


def persistence(prices: Prices, first: int) -> None:
    """Scan every 168 bars, and test the pairs in the next window."""
    parts = []
    for past, rows, later in scans(prices, first, 168, WINDOW_BARS):
        scan = PairScan(past.assets, 0, {leg: rows[leg].to_numpy() for leg in "ab"}, {})
        kinds = {
            "all pairs": True,
            "tradeable": rows.obstacle == Obstacle.NONE,
            "linked in the network": linked(scan, past, Settings()),
            "in one cluster": in_one_cluster(scan, past),
            "held earlier": rows.held_earlier == 1,
            "best 2% by the statistic": rows.coint_stat.rank(pct=True) <= 0.02,
            "first 2% of the list": np.arange(len(rows)) < 0.02 * len(rows),
        }
        parts.append(held_later(rows, later)[["holds"]].assign(**kinds))
    pairs = pd.concat(parts)
    print(f"Over {len(parts)} scans, passed a plain 5% test in the next window:")
    for kind in pairs.columns[1:]:
        print(f"{kind}: {pairs.holds[pairs[kind]].mean():.1%} of {pairs[kind].sum():,}")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        race(read_panel(sys.argv[1]))
    else:
        persistence(read_panel(sys.argv[1]), int(sys.argv[2]))
