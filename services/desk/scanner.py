"""All pairs of a market, ranked."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Ints
from models.pairs.cointegration import engle_granger, p_values, q_values
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.defaults import FEWEST_BARS, LAGS, MOST_BARS_BEHIND, RECENT_BARS, WINDOW_BARS
from services.desk.fitting import fit_spreads
from services.desk.obstacles import Obstacle, obstacles
from services.desk.windows import current_series
from services.engine.quality import series_starts

FALSE_DISCOVERY_RATE = 0.05
HELD_P = 0.05

Columns = dict[str, NDArray[Any]]


class Remark(Enum):
    """Why an asset or a pair was left out, or was tested on older bars."""

    NO_RECENT_PRICE = auto()
    SHORT_RUN = auto()
    NO_MOVE = auto()
    BEHIND = auto()
    ONE_SERIES = auto()


@dataclass(frozen=True, eq=False)
class PairScan:
    assets: tuple[str, ...]
    time_ms: int
    columns: Columns
    """One value per pair, tradeable pairs first, then by `coint_stat`. `a` and `b` index `assets`; `time` is
    the pair's last bar; `held_earlier` is 1, 0, or NaN where the earlier window could not be tested."""
    remarks: dict[Remark, list[str]]
    """Names, by what the user must know about them."""

    def __len__(self) -> int:
        return len(self.columns["a"])


def scan_pairs(prices: Prices, costs: Costs, bars: int = WINDOW_BARS, lags: int = LAGS) -> PairScan:
    """Test every pair on its own newest unbroken rows, at most `bars`. The first name in order is `a`."""
    prices = _shared_bars(prices, 2 * bars + MOST_BARS_BEHIND)
    logs = np.log(current_series(prices, series_starts(prices)))
    usable, remarks = _usable(prices.assets, logs)
    assets, logs = tuple(prices.assets[i] for i in usable), logs[:, usable]
    parts = [
        {"a": a, "b": b, "time": np.full(len(a), prices.times[end - 1])}
        | _test(logs[:end], a, b, costs, bars, lags)
        for end, a, b in _pairs_by_end(logs)
    ]
    if not parts:
        raise UserError(
            f"The scanner needs two assets whose newest {FEWEST_BARS} bars have no holes and whose prices "
            "move, and these prices have no such pair."
        )
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns["q_value"] = q_values(columns["p_value"])
    columns["obstacle"][columns["q_value"] > FALSE_DISCOVERY_RATE] = Obstacle.CHANCE
    tested = np.isfinite(columns["coint_stat"])
    same = zip(columns["a"][~tested], columns["b"][~tested], strict=True)
    remarks[Remark.ONE_SERIES] = [f"{assets[a]}/{assets[b]}" for a, b in same]
    order = np.lexsort((columns["coint_stat"], columns["obstacle"] != Obstacle.NONE))
    order = order[tested[order]]
    return PairScan(assets, int(prices.times[-1]), {name: c[order] for name, c in columns.items()}, remarks)


def _shared_bars(prices: Prices, bars: int) -> Prices:
    """The newest rows, less holidays on which one asset alone has a price: they belong to no pair."""
    prices = prices[-2 * bars :]
    rows = np.flatnonzero(np.isfinite(prices.closes).sum(axis=1) >= 2)[-bars:]
    return prices[rows]


def _last_runs(logs: Floats) -> tuple[Ints, Ints]:
    """For each asset, the first row of its last unbroken run of prices, and the row after that run."""
    rows, known = np.arange(1, len(logs) + 1)[:, None], np.isfinite(logs)
    ends = (rows * known).max(axis=0, initial=0)
    return (rows * (~known & (rows < ends))).max(axis=0, initial=0), ends


def _usable(assets: tuple[str, ...], logs: Floats) -> tuple[list[int], dict[Remark, list[str]]]:
    """The columns that can be tested, in the order of their names, and what to say of the assets."""
    usable: list[int] = []
    remarks: dict[Remark, list[str]] = {}
    for column, (first, end) in enumerate(zip(*_last_runs(logs), strict=True)):
        if not end or len(logs) - end > MOST_BARS_BEHIND:
            remark = Remark.NO_RECENT_PRICE
        elif end - first < FEWEST_BARS:
            remark = Remark.SHORT_RUN
        elif not np.ptp(logs[end - RECENT_BARS : end, column]):
            remark = Remark.NO_MOVE
        else:
            usable.append(column)
            if end == len(logs):
                continue
            remark = Remark.BEHIND
        remarks.setdefault(remark, []).append(assets[column])
    return sorted(usable, key=assets.__getitem__), remarks


def _pairs_by_end(logs: Floats) -> Iterator[tuple[int, Ints, Ints]]:
    """A download that ran across a close leaves some assets a bar short, and their pairs end earlier."""
    a, b = np.triu_indices(logs.shape[1], 1)
    firsts, ends = _last_runs(logs)
    pair_ends = np.minimum(ends[a], ends[b])
    long_enough = pair_ends - np.maximum(firsts[a], firsts[b]) >= FEWEST_BARS
    for end in np.unique(pair_ends[long_enough]).tolist():
        chosen = long_enough & (pair_ends == end)
        yield end, a[chosen], b[chosen]


def _test(logs: Floats, a: Ints, b: Ints, costs: Costs, bars: int, lags: int) -> Columns:
    """For pairs whose legs both have a price in the last row."""
    window = logs[-bars:]
    test, before = engle_granger(window, a, b, lags), fit_spreads(window, a, b, lags)
    return {
        "obstacle": obstacles(window, a, b, test, costs),
        "coint_stat": test.stat,
        "bars": test.bars,
        "p_value": p_values(np.nan_to_num(test.stat)),
        "held_earlier": _held(logs[-2 * bars : -bars], a, b, lags),
        "z": before.z_scores(window[-1, a], window[-1, b]),
        "hedge_ratio": before.hedge_ratio,
        "half_life": before.half_life,
        "spread_sd": before.spread_sd,
        "correlation": test.correlation,
    }


def _held(logs: Floats, a: Ints, b: Ints, lags: int) -> Floats:
    if len(logs) < FEWEST_BARS:
        return np.full(len(a), np.nan)
    test = engle_granger(logs, a, b, lags)
    return np.where(
        (test.bars >= FEWEST_BARS) & np.isfinite(test.stat), p_values(test.stat) <= HELD_P, np.nan
    )
