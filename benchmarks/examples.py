"""Labelled examples for fitting the alarm: breaks of many kinds and sizes, planted in random watchlists."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from benchmarks.planting import BREAK_BARS, FURTHER, STANDARD, Planted, plant
from models.alarm.attribution import PLAIN_MOVE
from models.alarm.bar_inputs import BAR_INPUTS
from models.alarm.detector import REFIT_BARS, Readings
from models.arrays import Floats, Mask
from services.core.settings import Settings
from services.engine.alarm import InputReader
from services.engine.history import blank_history
from services.engine.windows import References

KINDS = [*STANDARD] * 11 + ["rewire"] * 4 + ["drift", "no beta", "double beta", "lag"] + [*FURTHER]
WATCHLIST_SIZES = (2, 3, 4, 6, 9, 14, 20, 30, 30, 40, 40, 40, 40, 40, 40, 40, 60, 80)
RUN_BARS, FIRST_BREAK = 2_400, 240
# An example is this many bars of one asset, judged at these of them.
EXAMPLE_BARS, JUDGED = 88, slice(-13, None, 2)
# A break's example ends at this bar of it. From the second, it is old news and counts as calm.
FRESH_UNTIL, OLD_FROM = 23, 70
CALM_PER_ASSET = 8
# Breaks are planted far more densely than they occur, and so are innocent assets that one of them copies.
PARTNERS_KEPT = 0.12
# Without well-behaved markets, the network takes every light-tailed asset for a planted one. Their breaks
# are so easy that most are left out, or the network would ring at the slightest change in such a market.
SIMULATED_SHARE, SIMULATED_BREAKS_KEPT = 0.1, 0.07
HOLED_SHARE = 0.1


class Examples(NamedTuple):
    statistics: Floats
    """(examples, judged bars, inputs)"""
    bar_inputs: Floats
    """(examples, EXAMPLE_BARS, BAR_INPUTS)"""
    is_break: Mask


def simulated_market(rng: np.random.Generator) -> Floats:
    assets, freedom = max(WATCHLIST_SIZES), rng.choice((5, 10, 1_000, 1_000))
    factors = rng.standard_t(freedom, (RUN_BARS, 1 + rng.integers(2, 25)))
    market = factors[:, :1] * rng.uniform(0, 3) * rng.uniform(0.6, 1.4, assets)
    sectors = factors[:, rng.integers(1, factors.shape[1], assets)] * rng.uniform(0, 1.5)
    own = rng.standard_t(freedom, (RUN_BARS, assets)) * rng.uniform(0.7, 1.3, assets)
    return 0.01 * (market + sectors + own)


def random_period(returns: Floats, rng: np.random.Generator) -> Floats:
    """Some are at twice the interval. Only assets that mostly move are kept."""
    stride = 2 if len(returns) >= 2 * RUN_BARS and rng.random() < 0.2 else 1
    first = rng.integers(max(len(returns) - stride * RUN_BARS, 1))
    period = returns[first : first + stride * RUN_BARS].reshape(-1, stride, returns.shape[1]).sum(axis=1)
    return period[:, (np.abs(period) > 0).mean(axis=0) > 0.6]


def read_all(returns: Floats) -> tuple[int, Readings]:
    """The detector's readings as the engine gets them, and the row at which they begin."""
    bars, assets = returns.shape
    history = replace(blank_history(("",) * assets, 1, bars), returns=returns.astype(np.float32))
    history.number[:] = np.arange(bars)
    reader, references, blocks = InputReader(assets), References(Settings()), []
    for row in range(0, bars, REFIT_BARS):
        reader.refit(references, history, row)
        if block := reader.read(history.returns[row : row + REFIT_BARS]):
            blocks.append(block)
    readings = Readings(*map(np.concatenate, zip(*blocks, strict=True)))
    return bars - len(readings.move), readings


def watchlist_examples(period: Floats, breaks_kept: float, rng: np.random.Generator) -> Examples:
    period = rng.permutation(period, axis=1)[:, : rng.choice(WATCHLIST_SIZES)]
    bars, assets = period.shape
    every = min(max(1_300 // assets, 24), 300)
    changed, planted = plant(period, KINDS, rng.integers(2**32), FIRST_BREAK, every, (0.85, 1.2))
    if rng.random() < HOLED_SHARE:
        changed[rng.random((bars, assets)) < rng.choice((0, 0.02, 0.1, 0.3), assets)] = np.nan
    first, readings = read_all(changed)
    planted = [each._replace(bar=each.bar - first) for each in planted]
    points = [
        (bar + FRESH_UNTIL - (12 if kind == "gap" else 0), asset, True)
        for bar, asset, kind in planted
        if rng.random() < breaks_kept
    ]
    ends, columns, is_break = np.array([*points, *_calm_points(readings, planted, rng)]).T
    rows = ends[:, None] + np.arange(1 - EXAMPLE_BARS, 1)
    judged = np.isfinite(readings.move[rows[:, JUDGED], columns[:, None]]).mean(axis=1) > 0.5
    rows, columns = rows[judged], columns[judged, None]
    statistics, bar_inputs = (
        readings.statistics[rows[:, JUDGED], columns],
        readings.statistics[rows, columns, -BAR_INPUTS:],
    )
    return Examples(statistics.astype(np.float16), bar_inputs.astype(np.float16), is_break[judged] > 0)


def _calm_points(
    readings: Readings, planted: list[Planted], rng: np.random.Generator
) -> list[tuple[int, int, bool]]:
    move, partners = readings.move, readings.partners
    # Real events must not be taught as calm.
    calm = maximum_filter1d(np.nan_to_num(move), 25, axis=0, origin=12) < PLAIN_MOVE
    calm[:EXAMPLE_BARS] = False
    for bar, asset, _ in planted:
        calm[bar : bar + OLD_FROM, asset] = False
        copied = partners[bar : bar + BREAK_BARS] == asset
        calm[bar : bar + BREAK_BARS] &= ~copied | (rng.random() < PARTNERS_KEPT)
    chosen = rng.choice(np.argwhere(calm), CALM_PER_ASSET * max(move.shape[1], 12))
    return [(bar, asset, False) for bar, asset in chosen]


def gather(panels: list[Floats], runs: int, seed: int) -> Examples:
    rng, found = np.random.default_rng(seed), []
    for run in range(runs):
        if rng.random() < SIMULATED_SHARE:
            found.append(watchlist_examples(simulated_market(rng), SIMULATED_BREAKS_KEPT, rng))
        else:
            found.append(watchlist_examples(random_period(panels[run % len(panels)], rng), 1.0, rng))
    return Examples(*map(np.concatenate, zip(*found, strict=True)))
