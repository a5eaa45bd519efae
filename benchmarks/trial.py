"""The planted-break trial: lassowatch and two baselines, at the same number of alerts.

    python -m benchmarks.trial PANEL [--kinds standard|further|unseen] [--seeds 5] [--part second|first|all]

From bar 1,500, every 120 bars, one asset is changed for 96 bars. A break is caught if an alert names its
asset within the first 24. Every `break` and `market` alert from bar 1,500 on counts towards the rate.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.baselines import alerts_at_count, rolling_correlation, textbook_kl
from benchmarks.common import read_panel
from benchmarks.planting import FURTHER, STANDARD, UNSEEN, Planted, plant, rebuild_prices
from models.arrays import Mask
from services.core.alerts import Kind
from services.core.prices import Prices
from services.core.settings import Settings
from services.engine.engine import Engine
from services.engine.quality import clean_returns

FIRST_BAR, IN_TIME = 1_500, 24
KIND_SETS = {"standard": STANDARD, "further": FURTHER, "unseen": UNSEEN}


def product_alerts(prices: Prices) -> tuple[Mask, int]:
    """Which asset-bars a `break` names, and how many alerts count."""
    named, count = np.zeros(prices.closes.shape, bool), 0
    for alert in Engine(prices.assets, prices.interval_ms, Settings(), kl_scores=False).advance(prices):
        row = np.searchsorted(prices.times, alert.time_ms)
        count += int(row >= FIRST_BAR and alert.kind in (Kind.BREAK, Kind.MARKET))
        if alert.kind is Kind.BREAK and alert.asset:
            named[row, prices.column(alert.asset)] = True
    return named, count


def delays(named: Mask, planted: list[Planted]) -> list[tuple[str, float]]:
    """Each break's kind, and how many of its bars had closed at the alert; NaN if missed."""
    spans = ((kind, named[bar : bar + IN_TIME, asset]) for bar, asset, kind in planted)
    return [(kind, span.argmax() + 1.0 if span.any() else np.nan) for kind, span in spans]


def run_trial(prices: Prices, kinds: Sequence[str], seeds: Sequence[int]) -> pd.DataFrame:
    returns, outcomes, counts = clean_returns(prices), defaultdict(list), defaultdict(list)
    for seed in seeds:
        changed, planted = plant(returns, kinds, seed, FIRST_BAR)
        named, count = product_alerts(rebuild_prices(prices, returns, changed))
        entries = {"lassowatch": (named, count)}
        for name, baseline in (("textbook KL", textbook_kl), ("rolling correlation", rolling_correlation)):
            raised = alerts_at_count(baseline(changed), count, FIRST_BAR)
            entries[name] = raised, int(raised.sum())
        for name, (raised, number) in entries.items():
            outcomes[name] += delays(raised, planted)
            counts[name].append(number / (len(prices) - FIRST_BAR) * 24)
    return pd.DataFrame({name: _figures(outcomes[name], counts[name]) for name in outcomes})


def _figures(outcomes: list[tuple[str, float]], rates: list[float]) -> dict[str, float]:
    table = pd.DataFrame(outcomes, columns=["kind", "delay"])
    caught = table.delay.notna()
    return {
        "breaks": len(table),
        "caught": caught.mean(),
        **caught.groupby("  " + table.kind).mean(),
        "median delay, bars": table.delay.median(),
        "alerts per 24 bars": np.mean(rates),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("panel")
    parser.add_argument("--kinds", choices=KIND_SETS, default="standard")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument(
        "--part", choices=("second", "first", "all"), default="second", help="half of the panel"
    )
    arguments = parser.parse_args()
    prices = read_panel(arguments.panel)
    middle = len(prices) // 2
    part = {"first": prices[:middle], "second": prices[middle:], "all": prices}[arguments.part]
    print(run_trial(part, [*KIND_SETS[arguments.kinds]], range(arguments.seeds)).round(2).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
