"""From a history to the heatmap's pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.arrays import Floats, Ints
from services.engine.history import History
from ui.base.legend import ALARM_WORDS
from ui.base.words import TERM_NAMES, shown_alarm

_TOP_RATIO = 16
_CALM_SHARE = 0.25


@dataclass(frozen=True)
class Measure:
    hint: str
    words: tuple[str, str, str]
    """For the bottom, middle and top of the scale."""
    sizes: Callable[[History], Floats]
    """(bars, assets); the larger, the more unusual."""
    shares: Callable[[Floats], Floats]
    """From sizes to the fixed scale from 0 to 1."""
    term: int | None = None


def _against_usual(history: History, term: int | None) -> Floats:
    values = history.score if term is None else np.abs(history.terms[:, term])
    return values / np.maximum(history.usual_score, 1e-9)


def _kl_measure(hint: str, term: int | None = None) -> Measure:
    def shares(ratios: Floats) -> Floats:
        return np.log(np.maximum(ratios, 1)) / np.log(_TOP_RATIO)

    words = ("usual", f"{_TOP_RATIO**0.5:g}×", f"{_TOP_RATIO}×")
    return Measure(hint, words, partial(_against_usual, term=term), shares, term)


MEASURES = {
    "Evidence": Measure(
        "A streak is a break. Click to rewind.",
        ALARM_WORDS,
        shown_alarm,
        lambda alarm: alarm / 2,
    ),
    "KL score": _kl_measure("How far its relations have moved."),
    **{f"KL term {term + 1}": _kl_measure(f"{name}, by size.", term) for term, name in enumerate(TERM_NAMES)},
}


def bar_spans(times: Ints, interval_ms: int, edges_ms: Floats) -> tuple[Ints, Ints]:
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


def rasterise(history: History, measure: Measure, rows: Ints, edges_ms: Floats, height: int) -> Floats:
    """(at most `height`, stretches) shares of the scale, for the assets in `rows`."""
    first, last = bar_spans(history.times, history.interval_ms, edges_ms)
    start = int(first.min())
    sizes = peaks(measure.sizes(history[start : int(last.max())]), first - start, last - start)[:, rows].T
    shares = measure.shares(sizes)
    if len(rows) <= height:
        return shares
    bounds = np.arange(height + 1) * len(rows) // height
    highest = peaks(shares, bounds[:-1], bounds[1:])
    # An asset without a score must not vanish behind a calm one that shares its row.
    missing = np.logical_or.reduceat(np.isnan(shares), bounds[:-1])
    return np.where(missing & (highest < _CALM_SHARE), np.nan, highest)
