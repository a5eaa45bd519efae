"""The graphical lasso against R's glassoFast, and its residual on random windows.

python -m benchmarks.solver PANEL      (Rscript, with the glassoFast package, on the PATH)
"""

import argparse
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import best_seconds, complete_slice, read_panel
from benchmarks.peers import glassofast_seconds
from models.arrays import Floats
from models.glasso import graphical_lasso
from services.core.prices import Prices

BARS = 336


def moving_returns(closes: Floats) -> Floats:
    """Log returns of the assets that are complete and not constant."""
    returns = np.diff(np.log(closes[:, ~np.isnan(closes).any(axis=0)]), axis=0)
    return returns[:, returns.std(axis=0) > 0]


def worst_residual(prices: Prices, windows: int, seed: int = 0) -> float:
    """Over random windows of 10 to 300 assets and 48 to 720 bars, with alpha from 0.03 to 0.3."""
    rng, residuals = np.random.default_rng(seed), []
    while len(residuals) < windows:
        bars = rng.integers(48, 721)
        first = rng.integers(len(prices) - bars)
        returns = rng.permutation(moving_returns(prices.closes[first : first + bars + 1]), axis=1)
        if returns.shape[1] >= 10:
            corr = np.corrcoef(returns[:, : rng.integers(10, 301)].T)
            residuals.append(graphical_lasso(corr, 0.03 * 10 ** rng.random()).residual)
    return max(residuals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel")
    prices = read_panel(parser.parse_args().panel)
    print("| Assets | Alpha | Start | lassowatch, ms | glassoFast, ms | Times as fast |\n" + "|---" * 6 + "|")
    for assets in (30, 100, 300):
        returns = moving_returns(complete_slice(prices, assets, BARS + 2).closes)
        earlier, corr = np.corrcoef(returns[:-1].T), np.corrcoef(returns[1:].T)
        for alpha in (0.1, 0.3):
            for label, start in (("cold", None), ("warm", graphical_lasso(earlier, alpha))):
                ours = best_seconds(partial(graphical_lasso, corr, alpha, start), 7)
                theirs = glassofast_seconds(corr, alpha, None if start is None else earlier)
                figures = f"{ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.1f}"
                print(f"| {len(corr)} | {alpha} | {label} | {figures} |")
    print(f"\nLargest residual on 200 random windows: {worst_residual(prices, 200):.1e}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
