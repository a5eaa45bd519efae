"""From a history to the heatmap's pixels."""

import numpy as np

from models.arrays import Floats, Ints
from services.engine.history import History, Standing
from ui.base.scales import HeatScale

_CALM_SHARE = 0.25


def bar_spans(times: Floats, interval_ms: int, edges_ms: Floats) -> tuple[Ints, Ints]:
    """For each stretch between two edges: its first bar, and one past its last. Equal where it has none.

    A bar belongs to the stretch that holds its middle. A stretch without one shows the bar that covers it.
    """
    bounds = np.searchsorted(times + interval_ms / 2, edges_ms)
    first, last = bounds[:-1], bounds[1:]
    middles = (edges_ms[:-1] + edges_ms[1:]) / 2
    covering = np.searchsorted(times, middles, side="right") - 1
    covered = (first == last) & (covering >= 0) & (middles < times[covering] + interval_ms)
    return np.where(covered, covering, first), np.where(covered, covering + 1, last)


def peaks(table: Floats, first: Ints, last: Ints) -> Floats:
    """The largest value in each span of rows, so that a one-bar spike survives. NaN only where all are."""
    found = np.full((len(first), table.shape[1]), np.nan, table.dtype)
    for step in range(int((last - first).max(initial=0))):
        spans = np.flatnonzero(first + step < last)
        found[spans] = np.fmax(found[spans], table[first[spans] + step])
    return found


def _across_closures(history: History, positions: Floats, measure: HeatScale) -> Floats:
    """A session's first bar has no score, as its move spans the night. The last score stands."""
    sizes = measure.sizes(history).copy()
    opening = np.flatnonzero(np.diff(history.times) > np.diff(positions)) + 1
    sound = (history.standing[opening] == Standing.MISSING.value) & np.isfinite(history.closes[opening])
    sizes[opening] = np.where(np.isnan(sizes[opening]) & sound, sizes[opening - 1], sizes[opening])
    return sizes


def rasterise(
    history: History, positions: Floats, measure: HeatScale, rows: Ints, edges_ms: Floats, height: int
) -> Floats:
    """(at most `height`, stretches) shares of the scale, for the assets in `rows`.

    `positions` says where each bar begins, on the axis of `edges_ms`.
    """
    first, last = bar_spans(positions, history.interval_ms, edges_ms)
    start = max(int(first.min()) - 1, 0)
    seen = slice(start, int(last.max()))
    sizes = peaks(_across_closures(history[seen], positions[seen], measure), first - start, last - start)[
        :, rows
    ].T
    shares = measure.shares(sizes)
    if len(rows) <= height:
        return shares
    bounds = np.arange(height + 1) * len(rows) // height
    highest = peaks(shares, bounds[:-1], bounds[1:])
    # An asset without a score must not vanish behind a calm one that shares its row.
    missing = np.logical_or.reduceat(np.isnan(shares), bounds[:-1])
    return np.where(missing & (highest < _CALM_SHARE), np.nan, highest)
