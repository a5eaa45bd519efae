"""What makes a pair a bad trade, even if its test is no accident."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.pairs.cointegration import Cointegration
from models.pairs.relation import broken_pairs
from services.core.costs import Costs
from services.desk.defaults import LEAST_CORRELATION, MOST_BARS_BEHIND, RECENT_BARS, RUNAWAY_Z, STRETCHED_Z
from services.desk.statuses import Obstacle

_WIDEST_HEDGE = 5.0
_LEAST_GAIN_FROM_HEDGE = 1.0


@dataclass(frozen=True, eq=False)
class LegTable:
    """One window of bars. Tables are (bars, assets), and masks (assets,)."""

    logs: Floats
    returns: Floats
    pegged: Mask
    coarse: Mask

    def select(self, columns: Ints) -> "LegTable":
        logs, returns = self.logs[:, columns], self.returns[:, columns]
        return LegTable(logs, returns, self.pegged[columns], self.coarse[columns])


def move_together(test: Cointegration) -> Mask:
    """Whether the legs are of like size, and their returns agree with the sign of the hedge."""
    ratio, agreement = np.abs(test.hedge_ratio), test.correlation * np.sign(test.hedge_ratio)
    return (ratio < _WIDEST_HEDGE) & (ratio > 1 / _WIDEST_HEDGE) & (agreement > LEAST_CORRELATION)


def is_stuck(logs: Floats, returns: Floats) -> Mask:
    """For each column of (bars, assets): whether its price has stopped changing."""
    repeats = (logs[-1] == logs[-2]) & np.isnan(returns[-1])
    return repeats | (np.ptp(logs[-MOST_BARS_BEHIND:], axis=0) == 0)


def obstacles(
    legs: LegTable, a: Ints, b: Ints, test: Cointegration, fit: Cointegration, chance: Mask, costs: Costs
) -> Ints:
    """Each pair's `Obstacle`.

    `test` covers the whole window, and `fit` is from `fit_spreads`. `chance` marks the pairs whose test
    is too weak for the number of pairs that were tried.
    """
    # A leg that keeps to a range by itself passes the test with any partner.
    hedged = move_together(test) & move_together(fit) & (test.stat < test.leg_stat - _LEAST_GAIN_FROM_HEDGE)
    stuck = is_stuck(legs.logs, legs.returns)
    found = {
        Obstacle.CHANCE: chance,
        Obstacle.PEGGED: legs.pegged[a] | legs.pegged[b],
        Obstacle.COARSE: legs.coarse[a] | legs.coarse[b],
        # A gap that closes within a bar is gone before the next bar's fill.
        Obstacle.TWINS: test.half_life < 1,
        Obstacle.UNHEDGED: ~hedged,
        Obstacle.TIGHT: STRETCHED_Z * test.spread_sd < costs.round_trip() * (1 + np.abs(test.hedge_ratio)),
        Obstacle.STUCK: stuck[a] | stuck[b],
        Obstacle.BROKEN: np.abs(fit.z_scores(legs.logs[-1, a], legs.logs[-1, b])) >= RUNAWAY_Z,
    }
    first = np.select(list(found.values()), list(found), Obstacle.NONE)
    left = np.flatnonzero(first == Obstacle.NONE)
    if len(left):
        broken = broken_pairs(legs.returns, a[left], b[left], test.bars[left], RECENT_BARS)
        first[left[broken]] = Obstacle.BROKEN
    return first
