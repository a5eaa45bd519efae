"""What a stretched spread does next: the inputs of the odds, and what really happened.

With its hedge ratio, mean and standard deviation frozen, a spread reaches the target first, the stop first,
or neither within the horizon.
"""

from enum import IntEnum

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import kernel
from models.pairs.levels import overshoot

HORIZON_BARS = 168
TARGET_Z = 0.5
STOP_BEYOND_Z = 2.0
"""How much further out than the entry the stop is."""
ODDS_INPUTS = (
    "distance to target",
    "root mean square step",
    "mean step",
    "recent mean step",
    "mean day's move",
)
"""Each is the log of a size in standard deviations of the spread."""

_STEP_INPUTS = len(ODDS_INPUTS) - 1
_DAY_BARS = 24
_SMALLEST_STEP = 1e-9


class Ending(IntEnum):
    TARGET = 0
    STOP = 1
    NEITHER = 2


def odds_inputs(
    logs: Floats, a: Ints, b: Ints, bars: Ints, hedge_ratio: Floats, spread_sd: Floats, z: Floats, recent: int
) -> Floats:
    """(pairs, `ODDS_INPUTS`) from (bars, assets) log prices, each pair on its newest `bars` rows."""
    rows = np.array(logs.T, dtype=np.float64, order="C")
    a, b, bars = np.array([a, b, bars], np.int64)
    steps = _steps(rows, a, b, bars, np.array(hedge_ratio, np.float64), recent)
    sizes = np.column_stack([np.abs(z) - TARGET_Z, steps / spread_sd[:, None]])
    return np.log(np.maximum(sizes, _SMALLEST_STEP))


@kernel
def _steps(logs: Floats, a: Ints, b: Ints, bars: Ints, hedge_ratio: Floats, recent: int) -> Floats:
    """The last four `ODDS_INPUTS` in log price, from (assets, bars). The first two omit the `recent` bars."""
    found = np.empty((len(a), _STEP_INPUTS))
    for pair in range(len(a)):
        spread = logs[a[pair], -bars[pair] :] - hedge_ratio[pair] * logs[b[pair], -bars[pair] :]
        steps = np.abs(spread[1:] - spread[:-1])
        usual = steps[:-recent]
        root_mean_square = np.sqrt(usual @ usual / len(usual))
        days_move = np.abs(spread[_DAY_BARS:] - spread[:-_DAY_BARS]).mean()
        for column, size in enumerate((root_mean_square, usual.mean(), steps[-recent:].mean(), days_move)):
            found[pair, column] = size
    return found


def endings(z_now: Floats, z_later: Floats) -> tuple[Ints, Ints]:
    """Each pair's `Ending`, and the row of (horizon, pairs) later z-scores at which it came."""
    outward = z_later * np.sign(z_now)
    target = overshoot("exit", TARGET_Z, outward, 1) >= 0
    stop = overshoot("stop", STOP_BEYOND_Z, outward - np.abs(z_now), 1) >= 0
    over = target | stop
    over[-1] = True
    rows = over.argmax(axis=0)
    last = rows, np.arange(len(rows))
    return np.select([target[last], stop[last]], [Ending.TARGET, Ending.STOP], Ending.NEITHER), rows
