"""Page's CUSUM of log-likelihood ratios under Student-t noise, for a few plain kinds of change."""

import numpy as np

from models.arrays import Floats
from models.compiled import kernel

# Under each change the residual has this slope on the prediction, this mean and this spread.
_CHANGES = {
    "weaker slope": (-0.5, 0.0, 1.0),
    "stronger slope": (0.6, 0.0, 1.0),
    "lost neighbours": (-0.7, 0.0, 1.8),
    "wider spread": (0.0, 0.0, 2.5),
    "drift up": (0.0, 0.8, 1.0),
    "drift down": (0.0, -0.8, 1.0),
}
CUSUMS = tuple(_CHANGES)
_SLOPES, _MEANS, _SPREADS = np.array(list(_CHANGES.values())).T.copy()
_LOG_SPREADS = np.log(_SPREADS)
_FREEDOM = 5.0
# No single bar, and no long break, may leave evidence that takes days to drain.
_LARGEST_STEP = 3.0
_CEILING = 40.0


@kernel
def advance_cusums(sums: Floats, residual: float, prediction: float) -> None:
    """Add one bar to `sums`, one per `CUSUMS`. Both values are in units of the residual's usual size."""
    unchanged = _FREEDOM + residual**2
    for change in range(len(_SLOPES)):
        miss = (residual - _SLOPES[change] * prediction - _MEANS[change]) / _SPREADS[change]
        step = (_FREEDOM + 1) / 2 * np.log(unchanged / (_FREEDOM + miss**2)) - _LOG_SPREADS[change]
        sums[change] = min(max(sums[change] + min(max(step, -_LARGEST_STEP), _LARGEST_STEP), 0.0), _CEILING)
