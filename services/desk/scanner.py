"""All pairs of a market, ranked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Ints, Mask
from models.pairs.cointegration import Cointegration, discovery_line, engle_granger, p_values, q_values
from models.portfolio.covariance import market_covariance
from services.core.costs import Costs
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.defaults import FEWEST_BARS, LAGS, MOST_BARS_BEHIND, RECENT_BARS, WINDOW_BARS
from services.desk.fitted import desk_fit
from services.desk.fitting import fit_spreads
from services.desk.obstacles import LegTable, obstacles
from services.desk.odds import pair_odds
from services.desk.statuses import Obstacle
from services.desk.windows import RecentMarket

FALSE_DISCOVERY_RATE = 0.05
HELD_P = 0.05
HOLDING_INPUTS = ("coint_stat", "own_correlation", "held_earlier")

Columns = dict[str, NDArray[Any]]


class ScanRemark(Enum):
    """Why an asset or a pair was left out, or was tested on older or repaired bars."""

    NO_RECENT_PRICE = auto()
    SHORT_RUN = auto()
    NO_MOVE = auto()
    BEHIND = auto()
    ONE_SERIES = auto()
    REPAIRED = auto()


@dataclass(frozen=True, eq=False)
class PairScan:
    assets: tuple[str, ...]
    time_ms: int
    columns: Columns
    """One value per pair: tradeable pairs first, then those likeliest to hold. `a` and `b` index `assets`.

    `time` is the pair's last bar. `held_earlier` is 1, 0, or NaN where that window could not be tested.
    """
    remarks: dict[ScanRemark, list[str]]
    """Names, by what the user must know about them."""

    def __len__(self) -> int:
        return len(self.columns["a"])

    def __getitem__(self, rows: Mask) -> "PairScan":
        return replace(self, columns={name: column[rows] for name, column in self.columns.items()})


class PairScreen:
    """The Engle-Granger test of every pair of a market, each on its own newest unbroken rows.

    The first name in order is a pair's `a`. The tests run when they are first needed.
    """

    def __init__(self, market: RecentMarket, lags: int = LAGS) -> None:
        self.market, self.lags = market, lags
        self._rows = market.shared_rows[-2 * market.bars - MOST_BARS_BEHIND :]
        logs = np.log(market.prices.closes[self._rows])
        self._columns, self._remarks = _usable(
            market.prices.assets, logs, len(market.prices) - 1 - self._rows
        )
        self._logs = logs[:, self._columns]

    @cached_property
    def _tests(self) -> list[tuple[int, Ints, Ints, Cointegration]]:
        """For each last row: the row after it, the pairs that end there, and their test."""
        return [
            (end, a, b, engle_granger(self._logs[:end][-self.market.bars :], a, b, self.lags))
            for end, a, b in _pairs_by_end(self._logs)
        ]

    @cached_property
    def _p_values(self) -> Floats:
        return p_values(np.nan_to_num(np.concatenate([[], *(test.stat for *_, test in self._tests)])))

    @cached_property
    def _own_correlation(self) -> Floats:
        return market_covariance(self.market.returns[-self.market.bars :, self._columns]).own_correlation

    @property
    def pairs(self) -> int:
        return len(self._p_values)

    @cached_property
    def chance_line(self) -> float:
        """A pair with a higher p-value could be chance, among this many."""
        return discovery_line(self._p_values, FALSE_DISCOVERY_RATE)

    def scan(self, costs: Costs) -> PairScan:
        """Judge and rank every pair."""
        if not self._tests:
            raise UserError(
                f"The scanner needs two assets whose newest {FEWEST_BARS} bars have no holes and whose "
                "prices move, and these prices have no such pair."
            )
        prices = self.market.prices
        assets = tuple(prices.assets[column] for column in self._columns)
        parts = [self._judge(*tested, costs) for tested in self._tests]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        columns["q_value"] = q_values(self._p_values)
        # This chance ranks the pairs. It is not shown, as its level varies too much between years.
        will_hold = desk_fit().holding.probabilities(holding_inputs(columns))[:, 1]
        tested = np.isfinite(columns["coint_stat"])
        same = zip(columns["a"][~tested], columns["b"][~tested], strict=True)
        remarks = {**self._remarks, ScanRemark.ONE_SERIES: [f"{assets[a]}/{assets[b]}" for a, b in same]}
        first_ms = prices.times[self._rows[-self.market.bars :][0]]
        remarks[ScanRemark.REPAIRED] = sorted(
            {each.asset for each in self.market.repairs if each.time_ms >= first_ms}
        )
        order = np.lexsort((columns["coint_stat"], -will_hold, columns["obstacle"] != Obstacle.NONE))
        order = order[tested[order]]
        time_ms = int(prices.times[self._rows[-1]])
        return PairScan(assets, time_ms, {name: c[order] for name, c in columns.items()}, remarks)

    def _judge(self, end: int, a: Ints, b: Ints, test: Cointegration, costs: Costs) -> Columns:
        """The columns of `PairScan` for one group of `_tests`."""
        market, columns, bars = self.market, self._columns, self.market.bars
        logs, rows = self._logs[:end][-bars:], self._rows[:end][-bars:]
        legs = LegTable(
            logs, market.returns[np.ix_(rows, columns)], market.pegged[columns], market.coarse[columns]
        )
        fit, p = fit_spreads(logs, a, b, self.lags), p_values(np.nan_to_num(test.stat))
        p_target, p_stop = pair_odds(logs, a, b, fit)
        return {
            "a": a,
            "b": b,
            "time": np.full(len(a), market.prices.times[rows[-1]]),
            "obstacle": obstacles(legs, a, b, test, fit, p > self.chance_line, costs),
            "coint_stat": test.stat,
            "bars": test.bars,
            "p_value": p,
            "held_earlier": _held(self._logs[:end][-2 * bars : -bars], a, b, self.lags),
            "z": fit.z_scores(logs[-1, a], logs[-1, b]),
            "hedge_ratio": fit.hedge_ratio,
            "half_life": fit.half_life,
            "spread_sd": fit.spread_sd,
            "correlation": test.correlation,
            "own_correlation": self._own_correlation[a, b],
            "p_target": p_target,
            "p_stop": p_stop,
        }


def scan_pairs(prices: Prices, costs: Costs, bars: int = WINDOW_BARS, lags: int = LAGS) -> PairScan:
    """Judge and rank every pair, on at most the newest `bars` bars."""
    return PairScreen(RecentMarket.of(prices, bars), lags).scan(costs)


def holding_inputs(columns: Columns) -> Floats:
    """(pairs, `HOLDING_INPUTS`): what the chance that a pair holds in the next window is judged by."""
    return np.nan_to_num(np.column_stack([columns[name] for name in HOLDING_INPUTS]))


def _last_runs(logs: Floats) -> tuple[Ints, Ints]:
    """For each asset, the first row of its last unbroken run of prices, and the row after that run."""
    rows, known = np.arange(1, len(logs) + 1)[:, None], np.isfinite(logs)
    ends = (rows * known).max(axis=0, initial=0)
    return (rows * (~known & (rows < ends))).max(axis=0, initial=0), ends


def _usable(
    assets: tuple[str, ...], logs: Floats, bars_behind: Ints
) -> tuple[Ints, dict[ScanRemark, list[str]]]:
    """The columns that can be tested, in the order of their names, and what to say of the assets."""
    usable: list[int] = []
    remarks: dict[ScanRemark, list[str]] = {}
    for column, (first, end) in enumerate(zip(*_last_runs(logs), strict=True)):
        if not end or bars_behind[end - 1] > MOST_BARS_BEHIND:
            remark = ScanRemark.NO_RECENT_PRICE
        elif end - first < FEWEST_BARS:
            remark = ScanRemark.SHORT_RUN
        elif not np.ptp(logs[end - RECENT_BARS : end, column]):
            remark = ScanRemark.NO_MOVE
        else:
            usable.append(column)
            if end == len(logs):
                continue
            remark = ScanRemark.BEHIND
        remarks.setdefault(remark, []).append(assets[column])
    return np.array(sorted(usable, key=assets.__getitem__), np.intp), remarks


def _pairs_by_end(logs: Floats) -> Iterator[tuple[int, Ints, Ints]]:
    """Group the pairs that have enough rows by the row after their last.

    A download that ran across a close leaves some assets a bar short, and their pairs end earlier.
    """
    a, b = np.triu_indices(logs.shape[1], 1)
    firsts, ends = _last_runs(logs)
    pair_ends = np.minimum(ends[a], ends[b])
    long_enough = pair_ends - np.maximum(firsts[a], firsts[b]) >= FEWEST_BARS
    for end in np.unique(pair_ends[long_enough]).tolist():
        chosen = long_enough & (pair_ends == end)
        yield end, a[chosen], b[chosen]


def _held(logs: Floats, a: Ints, b: Ints, lags: int) -> Floats:
    """1 where a pair passes a plain test on these log prices, 0 where it fails, and NaN if untestable."""
    if len(logs) < FEWEST_BARS:
        return np.full(len(a), np.nan)
    test = engle_granger(logs, a, b, lags)
    return np.where(
        (test.bars >= FEWEST_BARS) & np.isfinite(test.stat), p_values(test.stat) <= HELD_P, np.nan
    )
