"""How often lassowatch speaks on unchanged prices, per 24 bars, under default settings.

python -m benchmarks.rates PANEL [PANEL ...] [--assets N]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import busiest, read_panel
from services.core.alerts import Kind
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import HOUR_MS
from services.engine.engine import Engine


def gaussian_market(assets: int = 40, bars: int = 10_000) -> Prices:
    """Stationary, with one market and eight sectors."""
    rng = np.random.default_rng(0)
    market = rng.standard_normal((bars, 1)) * rng.uniform(0.7, 1.3, assets)
    sectors = rng.standard_normal((bars, 8))[:, np.arange(assets) % 8]
    returns = 0.01 * (market + 0.4 * sectors + 0.6 * rng.standard_normal((bars, assets)))
    names = tuple(f"sim{asset}" for asset in range(assets))
    return Prices(HOUR_MS * np.arange(bars), names, np.exp(np.cumsum(returns, axis=0)), HOUR_MS)


def rates_row(name: str, prices: Prices) -> str:
    engine = Engine(prices.assets, prices.interval_ms, Settings(), keep_bars=len(prices), kl_scores=False)
    counts = Counter(alert.kind for alert in engine.advance(prices))
    judged = np.isfinite(engine.snapshot().history.evidence).any(axis=1)
    alerts, notices = counts[Kind.BREAK] + counts[Kind.MARKET], counts[Kind.DATA]
    figures = f"{judged.argmax()} | {24 * alerts / judged.sum():.2f} | {24 * notices / len(judged):.2f}"
    return f"| {name} | {len(prices.assets)} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("panels", nargs="*")
    parser.add_argument("--assets", type=int, help="keep only those whose prices change most often")
    arguments = parser.parse_args()
    print("| Panel | Assets | First judged bar | `break` and `market` | `data` |\n" + "|---" * 5 + "|")
    print(rates_row("simulated, stationary Gaussian", gaussian_market()))
    for path in arguments.panels:
        prices = read_panel(path)
        print(rates_row(Path(path).stem, busiest(prices, arguments.assets) if arguments.assets else prices))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
