"""The forecast of each asset's own risk over the next 24 bars: three linear models on the same inputs."""

from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.compiled import kernel
from models.median import median_in_place
from models.outlook.outcomes import HORIZON_BARS
from models.outlook.severity import PER_LOG_RATE, USUAL_LINE

RANGE_SHARE = 0.8
# A jump is a cost whatever follows. Jumps thin out about as the cube of their size, and score accordingly.
_PER_LOG_JUMP = 3 * PER_LOG_RATE
# An asset that moves less than this share of the typical one, such as a stablecoin, costs that much less.
_SMALL_SHARE = 0.25


class ForecastWeights(NamedTuple):
    """Fitted by `benchmarks/fit_risk.py`. Each is (inputs + 1,), with the intercept last."""

    log_risk: Floats
    log_range: Floats
    """The range in units of usual x sqrt(24)."""
    trouble_odds: Floats
    """The log-odds of trouble."""


class Forecast(NamedTuple):
    """The tables of `History` with these names."""

    risk: Floats
    risk_range: Floats
    trouble: Floats
    jump: Floats


@kernel
def forecast(
    weights: ForecastWeights, inputs: Floats, own: Floats, usual: Floats, loud_jump: float
) -> Forecast:
    """From (bars, assets, inputs), and the (bars, assets) own moves and their usual size.

    An own move of `loud_jump` times usual scores as much as the usual loud line. Without inputs, all is NaN.
    """
    risk, risk_range = np.empty_like(own), np.empty_like(own)
    trouble, jump = np.empty_like(own), np.empty_like(own)
    for bar in range(len(own)):
        small = _SMALL_SHARE * median_in_place(usual[bar].copy())
        for asset, row in enumerate(inputs[bar]):
            unit, odds = usual[bar, asset], _linear(weights.trouble_odds, row)
            risk[bar, asset] = np.exp(_linear(weights.log_risk, row))
            risk_range[bar, asset] = np.exp(_linear(weights.log_range, row)) * unit * np.sqrt(HORIZON_BARS)
            size = np.nan if np.isnan(odds) else abs(own[bar, asset]) / unit / loud_jump
            discount = _PER_LOG_JUMP * np.log(small / unit) if unit < small else 0.0
            trouble[bar, asset] = odds - discount
            jump[bar, asset] = USUAL_LINE + _PER_LOG_JUMP * np.log(size + 1e-9) - discount
    return Forecast(risk, risk_range, trouble, jump)


@kernel
def _linear(weights: Floats, inputs: Floats) -> float:
    total = np.float64(weights[-1])
    for place in range(len(inputs)):
        total += weights[place] * inputs[place]
    return total
