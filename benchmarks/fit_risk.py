"""Refits the forecast of own risk, on what really followed each bar.

    python -m benchmarks.fit_risk PANEL [PANEL ...]

It learns from the first half of each panel, and from simulated markets. If the first panel has daily bars, it
fits the daily weights, on every panel's daily closes. Name a large panel twice for twice as many watchlists.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from threadpoolctl import threadpool_limits

from benchmarks.common import read_panel
from benchmarks.examples import simulated_market
from benchmarks.recompute import repaired_moves
from models.arrays import Floats, Ints
from models.outlook.forecast import RANGE_SHARE, ForecastWeights
from models.outlook.inputs import INPUT_NAMES, forecast_inputs, new_moving_averages
from models.outlook.outcomes import HORIZON_BARS, TROUBLE, next_mean, next_risk
from models.outlook.own_moves import find_own_moves, new_market_model
from services.core.prices import Prices
from services.core.settings import Settings
from services.core.times import DAY_MS
from services.engine.engine import Engine
from services.engine.fitted import FittedFile, write_weights
from services.engine.outlook import weights_file
from services.engine.quality import clean_returns

DATA = (
    "What followed each bar, in the first half of each panel that the command names and in simulated markets"
)
LARGEST_WATCHLIST, DRAWN_SIZES, SIMULATED_MARKETS = 60, (40, 12), 2
# The odds of trouble are fitted where the forecast is at least this, since only there can they ring.
RAISED_RISK = 1.2
RANGE_SAMPLES = (12_000, 5_000, 8_000)


class Sample(NamedTuple):
    inputs: Floats
    risk: Floats
    move: Floats
    """The size of the next 24 bars' summed own move, in units of usual x sqrt(24)."""


def watchlists(prices: Prices, rng: np.random.Generator) -> Iterator[Prices]:
    """Of the assets that mostly move, and are not pegged: all of a small panel, or draws from a large one."""
    sizes = np.nan_to_num(np.abs(clean_returns(prices)))
    usable = ((sizes > 0).mean(axis=0) > 0.6) & (sizes.mean(axis=0) > np.median(sizes.mean(axis=0)) / 4)
    names = np.array(prices.assets)[usable]
    for size in DRAWN_SIZES if len(names) > LARGEST_WATCHLIST else [len(names)]:
        yield prices.select(rng.permutation(names)[:size].tolist())


def daily_closes(prices: Prices) -> Prices:
    last_bars = prices[np.diff(prices.times // DAY_MS, append=np.inf) > 0]
    return Prices(last_bars.times // DAY_MS * DAY_MS, prices.assets, last_bars.closes, DAY_MS)


def simulated_prices(interval_ms: int, rng: np.random.Generator) -> Prices:
    closes = np.exp(np.cumsum(simulated_market(rng)[:, :20], axis=0))
    names = tuple(map(str, range(closes.shape[1])))
    return Prices(interval_ms * np.arange(len(closes)), names, closes, interval_ms)


def sample_of(prices: Prices) -> Sample:
    """The inputs as the engine computes them, and their outcomes."""
    engine = Engine(prices.assets, prices.interval_ms, Settings(), len(prices), kl_scores=False)
    engine.advance(prices)
    history, assets = engine.snapshot().history, len(prices.assets)
    moves = find_own_moves(new_market_model(assets), *repaired_moves(history))
    inputs = forecast_inputs(new_moving_averages(assets), moves, history.predicted, history.evidence)
    risk, move = next_risk(moves.own, moves.usual), np.abs(next_mean(moves.own)) / moves.usual
    known = np.isfinite(history.risk) & np.isfinite(inputs).all(axis=2) & (risk > 0) & (move > 0)
    return Sample(inputs[known], risk[known], move[known] * np.sqrt(HORIZON_BARS))


def fit(sample: Sample, rng: np.random.Generator) -> ForecastWeights:
    inputs = sample.inputs.astype(np.float64)
    ridge = Ridge(alpha=100).fit(inputs, np.log(sample.risk).clip(-2))
    log_risk = ridge.predict(inputs)
    raised = np.flatnonzero(log_risk >= np.log(RAISED_RISK))
    centre = inputs[raised].mean(axis=0)
    logistic = LogisticRegression(C=0.05, solver="newton-cholesky")
    logistic.fit(inputs[raised] - centre, sample.risk[raised] >= TROUBLE)

    # The range must hold after alerts too. They are rare, so high forecasts and sharp moves are drawn apart.
    sharpness = inputs[:, INPUT_NAMES.index("own_size_1")]
    strata = len(inputs), _highest(log_risk, 0.03), _highest(sharpness, 0.01)
    rows = np.concatenate([rng.choice(*draw) for draw in zip(strata, RANGE_SAMPLES, strict=True)])
    quantile = QuantileRegressor(quantile=RANGE_SHARE, alpha=3e-4, solver="highs-ipm")
    quantile.fit(inputs[rows], np.log(sample.move[rows]))
    return ForecastWeights(
        log_risk=np.append(ridge.coef_, ridge.intercept_),
        log_range=np.append(quantile.coef_, quantile.intercept_),
        trouble_odds=np.append(logistic.coef_, logistic.intercept_ - logistic.coef_ @ centre),
    )


def _highest(values: Floats, share: float) -> Ints:
    return np.flatnonzero(values >= np.quantile(values, 1 - share))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("panels", nargs="+")
    paths, rng = parser.parse_args().panels, np.random.default_rng(0)
    halves = [prices[: len(prices) // 2] for prices in map(read_panel, paths)]
    if halves[0].interval_ms >= DAY_MS:
        halves = list(map(daily_closes, halves))
    markets = [watchlist for half in halves for watchlist in watchlists(half, rng)]
    markets += [simulated_prices(halves[0].interval_ms, rng) for _ in range(SIMULATED_MARKETS)]
    weights = fit(Sample(*map(np.concatenate, zip(*map(sample_of, markets), strict=True))), rng)
    command = " ".join(["python -m benchmarks.fit_risk", *(Path(path).name for path in paths)])
    plain = {name: values.round(4).tolist() for name, values in weights._asdict().items()}
    write_weights(weights_file(halves[0].interval_ms), FittedFile(command, DATA, INPUT_NAMES, plain))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
