"""What makes a pair a bad trade, even if its test is no accident."""

from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import Floats, Ints, Mask
from services.core.costs import Costs
from services.desk.defaults import STRETCHED_Z

if TYPE_CHECKING:
    from models.pairs.cointegration import Cointegration

_PEG_BAND = 0.005
_MOST_UNCHANGED = 1 / 3
_WIDEST_HEDGE = 5.0
_LEAST_CORRELATION = 0.1
_LEAST_GAIN_FROM_HEDGE = 1.0


class Obstacle(IntEnum):
    """Why a pair is not tradeable. The first that applies is given."""

    NONE = 0
    CHANCE = 1
    PEGGED = 2
    COARSE = 3
    TWINS = 4
    UNHEDGED = 5
    TIGHT = 6


def move_together(test: "Cointegration") -> Mask:
    """Whether the legs are of like size, and their returns agree with the sign of the hedge."""
    ratio, agreement = np.abs(test.hedge_ratio), test.correlation * np.sign(test.hedge_ratio)
    return (ratio < _WIDEST_HEDGE) & (ratio > 1 / _WIDEST_HEDGE) & (agreement > _LEAST_CORRELATION)


def obstacles(logs: Floats, a: Ints, b: Ints, test: "Cointegration", costs: Costs) -> Ints:
    """Each pair's `Obstacle`, from (bars, assets) log prices and the pairs' test."""
    known = np.isfinite(logs).sum(axis=0)
    pegged = (np.abs(logs) < _PEG_BAND).sum(axis=0) > known / 2
    coarse = (np.diff(logs, axis=0) == 0).sum(axis=0) > known * _MOST_UNCHANGED
    # A leg that keeps to a range by itself passes the test with any partner.
    hedged = move_together(test) & (test.stat < test.leg_stat - _LEAST_GAIN_FROM_HEDGE)
    found = {
        Obstacle.PEGGED: pegged[a] | pegged[b],
        Obstacle.COARSE: coarse[a] | coarse[b],
        # A gap that closes within a bar is gone before the next bar's fill.
        Obstacle.TWINS: test.half_life < 1,
        Obstacle.UNHEDGED: ~hedged,
        Obstacle.TIGHT: STRETCHED_Z * test.spread_sd < costs.round_trip() * (1 + np.abs(test.hedge_ratio)),
    }
    return np.select(list(found.values()), list(found), Obstacle.NONE)
