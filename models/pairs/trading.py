"""From a pair's signals to its trades, and from a trade to money."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.pairs.levels import Level, overshoot

SIDES = (-1, 0, 1)


@dataclass(frozen=True, eq=False)
class Signals:
    """What each bar's close says. Side +1 holds the pair's weights, and -1 their opposite."""

    enter: Ints
    """The side to take, or 0."""
    leave: dict[int, Mask]
    """By the side held: close, and wait for the next entry."""
    give_up: dict[str, dict[int, Mask]]
    """By reason and by the side held, 0 for none: close, and leave the pair for the rest of the period."""


class TradeSpan(NamedTuple):
    side: int
    first: int
    """The row of the opening fill."""
    last: int
    reason: str
    """Why it was closed."""


def z_score_signals(z: Floats, entry: float | None, exit_: float | None, stop: float | None) -> Signals:
    """Apply the level rule of live positions to z-scores. A level of None is never reached."""

    def reached(name: Level, level: float | None) -> dict[int, Mask]:
        # A long loses at negative z-scores.
        return {side: overshoot(name, np.nan if level is None else level, z, -side) >= 0 for side in SIDES}

    entries = reached("entry", entry)
    enter = np.select([entries[1], entries[-1]], [1, -1])
    return Signals(enter, reached("exit", exit_), {"stop": reached("stop", stop)})


def copula_signals(probabilities: Floats, entry: float, exit_: float) -> Signals:
    """From (bars, 2) conditional probabilities: long where the first spread is low and the second high."""
    low, high = (probabilities < entry).T, (probabilities > 1 - entry).T
    near_even = (np.abs(probabilities - 0.5) < exit_).all(axis=1)
    enter = np.select([low[0] & high[1], high[0] & low[1]], [1, -1])
    return Signals(enter, dict.fromkeys(SIDES, near_even), {})


def trade_spans(
    signals: Signals, priced: Mask, end_reason: str, time_limit: int | None = None
) -> list[TradeSpan]:
    """Fill each signal at the next bar in which both legs are `priced`. The last row closes what is open.

    A trade that has lasted `time_limit` bars is given up.
    """
    done: list[TradeSpan] = []
    side = first = 0
    rows = np.flatnonzero(priced).tolist()
    last_row = len(priced) - 1
    for seen, fill in pairwise(rows):
        for reason, by_side in signals.give_up.items():
            if by_side[side][seen]:
                return [*done, TradeSpan(side, first, fill, reason)] if side else done
        if side and signals.leave[side][seen]:
            done.append(TradeSpan(side, first, fill, "exit"))
            side = 0
        elif side and time_limit and seen - first >= time_limit:
            return [*done, TradeSpan(side, first, fill, "time limit")]
        elif not side and fill < last_row:
            side, first = int(signals.enter[seen]), fill
    return [*done, TradeSpan(side, first, last_row, end_reason)] if side else done


def profit_path(weights: Floats, growth: Floats, carry: Floats, per_fill: float) -> tuple[Floats, float]:
    """A trade's profit after costs at each row from fill to fill, and its costs, per unit of money.

    `weights` are the legs' signed values at entry, whose sizes add up to one. `growth` is (bars, 2) prices
    over those at entry, and `carry` what is paid in each row after the first.
    """
    costs = per_fill + np.r_[0, np.cumsum(carry)]
    costs[-1] += per_fill * np.abs(weights) @ growth[-1]
    return (growth - 1) @ weights - costs, float(costs[-1])


def last_prices(closes: Floats) -> Floats:
    """Each hole of (bars, assets) filled with the price before it."""
    rows = np.where(np.isfinite(closes), np.arange(len(closes))[:, None], 0)
    return np.take_along_axis(closes, np.maximum.accumulate(rows, axis=0), axis=0)
