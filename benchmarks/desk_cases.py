"""Cases from real prices, to fit and check the desk on: stretched pairs, pairs that hold, and books."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from models.arrays import Floats
from models.pairs.cointegration import engle_granger, p_values
from models.pairs.odds import HORIZON_BARS, ODDS_INPUTS, endings, odds_inputs
from models.pairs.trading import last_prices
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.defaults import LAGS, RECENT_BARS, STRETCHED_Z, WINDOW_BARS
from services.desk.scanner import HELD_P, scan_pairs
from services.desk.statuses import Obstacle
from services.desk.windows import first_series
from services.engine.quality import clean_prices

LONG_SHORT = np.repeat([1.0, -1.0], 5)
# Their closes bounce between bid and ask, which looks like a gain.
_UNFILLABLE = (Obstacle.PEGGED, Obstacle.COARSE, Obstacle.TWINS)


def scans(
    prices: Prices, first: int, step: int, later_bars: int
) -> Iterator[tuple[Prices, pd.DataFrame, Floats]]:
    """Every `step` bars: the past, its scan, and the log prices from that bar on, NaN once a series ends."""
    for end in range(max(first, WINDOW_BARS), len(prices) - later_bars, step):
        try:
            scan = scan_pairs(prices[:end], Costs())
        except UserError:
            continue
        later = prices[end - 1 : end + later_bars].select(scan.assets)
        rows = pd.DataFrame(scan.columns).query("time == @later.times[0]")
        rows = rows[~rows.obstacle.isin(_UNFILLABLE)]
        cleaned = clean_prices(later)
        yield prices[:end].select(scan.assets), rows, np.log(first_series(cleaned.tradeable, cleaned.starts))


def stretched_cases(prices: Prices, first: int = 0, step: int = 48) -> pd.DataFrame:
    """Stretched pairs, their `ending`, and what a bet filled a bar late `earned`, in units of z."""
    parts = []
    for past, rows, later in scans(prices, first, step, HORIZON_BARS + 1):
        rows, later = rows[rows.z.abs() >= STRETCHED_Z], last_prices(later)
        a, b, bars, ratio, sd, z = (
            rows[name].to_numpy() for name in ("a", "b", "bars", "hedge_ratio", "spread_sd", "z")
        )
        logs = np.log(past.closes[np.isfinite(past.closes).sum(axis=1) >= 2][-WINDOW_BARS:])
        inputs = odds_inputs(logs, a, b, bars, ratio, sd, z, RECENT_BARS)
        moves = later[1:-1] - later[0]
        ending, row = endings(z, z + (moves[:, a] - ratio * moves[:, b]) / sd)
        gain_a, gain_b = (np.expm1(later[row + 2, leg] - later[1, leg]) for leg in (a, b))
        earned = -np.sign(z) * (gain_a - ratio * gain_b) / sd
        named = dict(zip(ODDS_INPUTS, inputs.T, strict=True))
        parts.append(rows.assign(**named, ending=ending, earned=earned, bars_held=row + 1))
    return pd.concat(parts, ignore_index=True)


def held_later(rows: pd.DataFrame, later: Floats) -> pd.DataFrame:
    """Add whether each pair `holds`: keeps both legs, and passes a plain 5% test on the later prices."""
    logs = later[1:][np.isfinite(later[1:]).any(axis=1)]
    test = engle_granger(logs, rows.a.to_numpy(), rows.b.to_numpy(), LAGS)
    return rows.assign(holds=(p_values(test.stat) <= HELD_P) & (test.bars == len(logs)))


def random_books(prices: Prices, values: Floats, count: int) -> Iterator[tuple[list[int], Floats]]:
    """Columns for `values`, drawn from the assets that have nearly every price."""
    complete = np.flatnonzero(np.isfinite(prices.closes).mean(axis=0) > 0.99)
    random = np.random.default_rng(0)
    for _ in range(count):
        yield random.choice(complete, len(values), replace=False).tolist(), values
