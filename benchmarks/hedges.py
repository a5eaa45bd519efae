"""The variance that hedges leave on later bars, and their speed against scikit-learn's `Lasso`.

python -m benchmarks.hedges PATH FIRST_BAR    hedges fitted every 168 bars from that bar on
python -m benchmarks.hedges PATH              the race, on 300 assets
"""

import sys
import time
import timeit
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.linear_model import Lasso, lars_path

from benchmarks.common import complete_slice, read_panel
from models.portfolio.covariance import market_covariance
from models.portfolio.hedges import PENALTY, least_risk_hedges
from services.core.costs import Costs
from services.core.prices import Prices
from services.desk.defaults import WINDOW_BARS
from services.desk.hedges import TRIAL_BARS, HedgeFinder

_ASSETS = 300
_LEGS = 3


def variance_left(prices: Prices, first: int, legs: int, fitted_bars: int | None) -> float:
    """The geometric mean, over assets and weeks, of what is left as a share of what a BTC hedge leaves."""
    returns, count = np.nan_to_num(np.diff(np.log(prices.closes), axis=0, prepend=np.nan)), len(prices.assets)
    benchmarks = [prices.column("ETH" if asset == "BTC" else "BTC") for asset in prices.assets]
    shares = []
    for end in range(first, len(prices) - TRIAL_BARS, TRIAL_BARS):
        past, later = returns[end - WINDOW_BARS : end], returns[end : end + TRIAL_BARS]
        fit = HedgeFinder(prices[end - fitted_bars - 1 if fitted_bars else 0 : end]).fit
        weights = fit.weights(np.eye(count), np.zeros(count, bool), legs)
        beta = (past * past[:, benchmarks]).sum(axis=0) / (past[:, benchmarks] ** 2).sum(axis=0)
        left = (
            np.mean(x**2, axis=0) for x in (later - later @ weights.T, later - beta * later[:, benchmarks])
        )
        shares.append(np.divide(*left))
    return float(np.exp(np.nanmean(np.log(shares))))


def cpu_seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """The least of several runs. Some are too short to be timed by the clock on a busy machine."""
    return min(timeit.repeat(call, timer=time.process_time, repeat=repeats, number=1))


def race(prices: Prices) -> None:
    """Time the hedges of every asset against `Lasso`, both from clean returns.

    `Lasso` runs at our penalty, and at the penalty that leaves each asset three legs, told free of charge.
    """
    prices = complete_slice(prices, _ASSETS, WINDOW_BARS + 1)
    returns, every = np.diff(np.log(prices.closes), axis=0), np.eye(_ASSETS)
    ours = cpu_seconds(
        lambda: least_risk_hedges(market_covariance(returns), every, every.any(axis=0), _LEGS), 20
    )
    print(f"Hedges of {_ASSETS} assets: {ours:.4f} s.")
    returns, theirs = (returns - returns.mean(axis=0)) / returns.std(axis=0), Counter[str]()
    for column in range(_ASSETS):
        others, target = np.delete(returns, column, axis=1), returns[:, column]
        knots = lars_path(others, target, max_iter=_LEGS, method="lasso")[0]
        for name, alpha in (("our penalty", PENALTY * knots[0]), (f"{_LEGS} legs", knots[-2:].mean())):
            theirs[name] += cpu_seconds(partial(Lasso(alpha).fit, others, target), 2)
    for name, seconds in theirs.items():
        print(f"Lasso at {name}: {seconds:.2f} s, {seconds / ours:.0f} times as long.")
    whole = cpu_seconds(lambda: HedgeFinder(prices).hedge_each(1.0, _LEGS, Costs()))
    click = cpu_seconds(lambda: HedgeFinder(prices).hedge({prices.assets[0]: 1.0}, _LEGS, Costs()))
    print(
        f"From closes, with costs and the trial on later bars: {whole:.3f} s for all, {click:.3f} s for one."
    )


def main(path: str, first: str | None = None) -> None:
    prices = read_panel(path)
    if first is None:
        race(prices)
        return
    for legs in (1, 3, 5):
        whole_past, short = (variance_left(prices, int(first), legs, bars) for bars in (None, WINDOW_BARS))
        print(f"{legs} legs leave {whole_past:.3f}, or {short:.3f} when given only {WINDOW_BARS} bars.")


if __name__ == "__main__":
    main(*sys.argv[1:])
