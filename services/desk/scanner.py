"""All pairs of a market, ranked."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Ints
from models.pairs.cointegration import engle_granger, p_values, q_values, unbroken_bars
from services.desk.costs import Costs
from services.desk.defaults import FEWEST_BARS, LAGS, RECENT_BARS, WINDOW_BARS
from services.desk.obstacles import Obstacle, obstacles
from services.desk.windows import current_series
from services.engine.quality import series_starts
from services.engine.words import listed
from services.errors import UserError
from services.prices import Prices

FALSE_DISCOVERY_RATE = 0.05
HELD_P = 0.05
_NAMES_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Scan:
    assets: tuple[str, ...]
    time_ms: int
    columns: dict[str, NDArray[Any]]
    """One value per pair, tradeable pairs first, then by `coint_stat`. `a` and `b` index `assets`;
    `held_earlier` is 1, 0, or NaN where the earlier window could not be tested."""
    left_out: dict[str, tuple[str, ...]]
    """Names by reason."""

    def __len__(self) -> int:
        return len(self.columns["a"])

    @property
    def summary(self) -> str:
        tradeable = self.columns["obstacle"] == Obstacle.NONE
        words, held = (
            f"{tradeable.sum():,} tradeable among {len(self):,} pairs",
            self.columns["held_earlier"][tradeable],
        )
        return f"{words}." if np.isnan(held).all() else f"{words}; {np.sum(held == 1):,} also held earlier."

    @property
    def notes(self) -> list[str]:
        """One sentence for each reason why something has no row."""
        return [
            f"Left out, {reason}: {listed(names, _NAMES_SHOWN)}." for reason, names in self.left_out.items()
        ]


def scan_pairs(prices: Prices, costs: Costs, bars: int = WINDOW_BARS, lags: int = LAGS) -> Scan:
    """Test every pair on its own newest unbroken rows, at most `bars`. The first name in order is `a`."""
    prices = _shared_bars(prices, 2 * bars)
    logs = np.log(current_series(prices, series_starts(prices)))
    usable, left_out = _usable(prices.assets, logs[-bars:])
    usable = sorted(usable, key=prices.assets.__getitem__)
    if len(usable) < 2:
        raise UserError(
            f"The scanner needs two assets whose newest {FEWEST_BARS} bars have no holes and whose prices "
            f"move, and {len(usable)} of these {len(prices.assets)} qualify."
        )
    assets, logs = tuple(prices.assets[i] for i in usable), logs[:, usable]
    window = logs[-bars:]
    a, b = np.triu_indices(len(assets), 1)
    test = engle_granger(window, a, b, lags)
    p = p_values(np.nan_to_num(test.stat))
    q = q_values(p)
    before = engle_granger(window[:-RECENT_BARS], a, b, lags)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (window[-1, a] - before.hedge_ratio * window[-1, b] - before.intercept) / before.spread_sd
    columns: dict[str, NDArray[Any]] = {
        "a": a,
        "b": b,
        "obstacle": np.where(
            q <= FALSE_DISCOVERY_RATE, obstacles(window, a, b, test, costs), Obstacle.CHANCE
        ),
        "coint_stat": test.stat,
        "bars": test.bars,
        "p_value": p,
        "q_value": q,
        "held_earlier": _held(logs[:-bars], a, b, lags),
        "z": z,
        "hedge_ratio": before.hedge_ratio,
        "half_life": before.half_life,
        "spread_sd": before.spread_sd,
        "correlation": test.correlation,
    }
    tested = np.isfinite(test.stat)
    if not tested.all():
        same = zip(a[~tested], b[~tested], strict=True)
        left_out["as one series twice"] = tuple(f"{assets[i]}/{assets[j]}" for i, j in same)
    order = np.lexsort((test.stat, columns["obstacle"] != Obstacle.NONE))
    order = order[tested[order]]
    return Scan(assets, int(prices.times[-1]), {name: c[order] for name, c in columns.items()}, left_out)


def _shared_bars(prices: Prices, bars: int) -> Prices:
    """The newest rows, less holidays on which one asset alone has a price: they belong to no pair."""
    prices = prices[-2 * bars :]
    rows = np.flatnonzero(np.isfinite(prices.closes).sum(axis=1) >= 2)[-bars:]
    return replace(prices, times=prices.times[rows], closes=prices.closes[rows])


def _usable(assets: tuple[str, ...], logs: Floats) -> tuple[list[int], dict[str, tuple[str, ...]]]:
    run, priced_before = unbroken_bars(logs), unbroken_bars(logs[:-1]) >= FEWEST_BARS
    reasons = {
        "lacking the newest bar (scan a bar earlier to include them)": (run == 0) & priced_before,
        "with no recent price": run == 0,
        f"with a hole or a listing in the newest {FEWEST_BARS} bars": run < FEWEST_BARS,
        f"with no move in the newest {RECENT_BARS} bars": (logs[-RECENT_BARS:] == logs[-1:]).all(axis=0),
    }
    first = np.select(list(reasons.values()), range(len(reasons)), -1)
    left_out = {
        reason: tuple(assets[i] for i in np.flatnonzero(first == n)) for n, reason in enumerate(reasons)
    }
    return np.flatnonzero(first < 0).tolist(), {reason: names for reason, names in left_out.items() if names}


def _held(logs: Floats, a: Ints, b: Ints, lags: int) -> Floats:
    if len(logs) < FEWEST_BARS:
        return np.full(len(a), np.nan)
    test = engle_granger(logs, a, b, lags)
    return np.where(
        (test.bars >= FEWEST_BARS) & np.isfinite(test.stat), p_values(test.stat) <= HELD_P, np.nan
    )
