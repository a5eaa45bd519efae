"""What is normal for each asset: some coins stray every week, and others never do."""

from typing import NamedTuple

import numpy as np

from models.alarm.predictor import Predictor
from models.alarm.statistics import BURSTS, DRIFT_T, ECHO, LAG_T, OLD_LINKS_T, PER_SPAN, SIZE, SLOPE_T
from models.arrays import Floats
from models.compiled import kernel

# Habits are learned from the span before the newest, so that a break does not excuse itself.
_LEARNED, _EARLIER = 4 * PER_SPAN, 5 * PER_SPAN
_SQUARED = _LEARNED + np.array([SLOPE_T, DRIFT_T, OLD_LINKS_T])
_AVERAGED = _LEARNED + np.array([BURSTS, ECHO, LAG_T, SIZE])
_HABITS = len(_SQUARED) + len(_AVERAGED) + 2
HABIT_STATISTICS = _HABITS + 6
_MEMORY = 400
_LARGEST_SQUARE = 16.0


class Habits(NamedTuple):
    means: Floats
    """(assets, habits)"""
    bars: Floats
    """(assets,) since the asset joined."""


def new_habits(assets: int) -> Habits:
    return Habits(np.zeros((assets, _HABITS)), np.zeros(assets))


@kernel
def follow_habits(
    habits: Habits, predictor: Predictor, statistics: Floats, links: Floats, out: Floats
) -> None:
    """Learn from a bar's statistics and strongest links, and write `HABIT_STATISTICS` columns of `out`."""
    members, log_sizes, values = 0, 0.0, np.empty(_HABITS)
    for size in predictor.size:
        members += size > 0
        log_sizes += np.log(size) if size > 0 else 0.0
    for asset, size in enumerate(predictor.size):
        habits.bars[asset] = habits.bars[asset] + 1 if size > 0 else 0
        row, squares = statistics[asset], len(_SQUARED) + 1
        for habit, place in enumerate(_SQUARED):
            values[habit] = min(row[place] ** 2, _LARGEST_SQUARE)
        values[squares - 1] = (row[_LEARNED + SIZE] - row[_EARLIER + SIZE]) ** 2
        for habit, place in enumerate(_AVERAGED):
            values[squares + habit] = row[place]
        values[-1] = links[asset]
        for habit in range(_HABITS):
            mean = habits.means[asset, habit]
            habits.means[asset, habit] += (values[habit] - mean) / min(habits.bars[asset] + 1, _MEMORY)
            out[asset, habit] = np.log(mean + 0.05) if habit < squares else mean
        out[asset, _HABITS] = np.log(predictor.miss[asset])
        out[asset, _HABITS + 1] = np.log(predictor.spread[asset])
        out[asset, _HABITS + 2] = predictor.beta[asset]
        out[asset, _HABITS + 3] = np.log(size) - log_sizes / members if size > 0 else 0.0
        out[asset, _HABITS + 4] = np.sqrt(np.log(min(members, 100)))
        out[asset, _HABITS + 5] = np.log(min(habits.bars[asset] + 1, _MEMORY))
