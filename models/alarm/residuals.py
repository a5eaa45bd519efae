"""Each asset's residual in one bar: its return less what the predictor expected."""

from typing import NamedTuple

import numpy as np

from models.alarm.predictor import CLIP, Predictor, follow_dispersion, market_and_dispersion
from models.arrays import Floats
from models.compiled import kernel

# A neighbour whose own moves have lately been more than this many times their usual size is trusted less.
_VOLATILE = 1.6


class BarResiduals(NamedTuple):
    """Vectors are (assets,) and NaN where an asset sits out. The bar's dispersion is divided out."""

    residual: Floats
    """Actual less predicted, in units of its usual size."""
    prediction: Floats
    """In the same units."""
    own: Floats
    """What the market leaves unexplained, in units of its usual size."""
    own_prediction: Floats
    """The neighbours' guess at `own`."""
    predicted_return: Floats
    market: float
    dispersion: float
    """The bar's typical own move, as a multiple of usual."""


class Volatility(NamedTuple):
    """Moving averages of the size of own moves."""

    dispersion: Floats
    """(1,) for the market."""
    own_size: Floats
    """(assets,) the size of each asset's own moves."""


def new_volatility(assets: int) -> Volatility:
    return Volatility(np.ones(1), np.ones(assets))


@kernel
def bar_residuals(returns: Floats, predictor: Predictor, volatility: Volatility) -> BarResiduals:
    """Compare one bar's (assets,) returns with their predictions. Advances `volatility`."""
    assets = len(returns)
    moves, present = np.empty(assets), 0
    for asset in range(assets):
        moves[asset] = returns[asset] / predictor.size[asset]
        present += not np.isnan(moves[asset])
    market, dispersion = market_and_dispersion(
        moves, predictor.beta, predictor.spread, volatility.dispersion[0]
    )
    volatility.dispersion[0] = follow_dispersion(volatility.dispersion[0], dispersion)

    own, trusted, unknown_variance = np.empty(assets), np.empty(assets), np.empty(assets)
    for asset in range(assets):
        spread = predictor.spread[asset]
        own[asset] = (moves[asset] - predictor.beta[asset] * market) / (spread * dispersion)
        trust, clipped = 0.0, 0.0
        if not np.isnan(own[asset]):
            trust = min(1.0, (_VOLATILE / volatility.own_size[asset]) ** 2)
            clipped = min(max(own[asset], -CLIP), CLIP)
            volatility.own_size[asset] += (min(abs(own[asset]), 3 * CLIP) - volatility.own_size[asset]) / 6
            if present == 2:  # The "market" is half the asset to be predicted, so it cannot stand in.
                trust, clipped = 1.0, own[asset]
        trusted[asset] = predictor.beta[asset] * market + trust * clipped * spread * dispersion
        # What is not known about a neighbour widens the prediction, and so accuses nobody.
        unknown_variance[asset] = (
            1 - trust + abs(own[asset] - clipped) / CLIP if trust > 0 else 1.0
        ) * spread
        unknown_variance[asset] = min(unknown_variance[asset], 2 * spread) ** 2 * 1.5

    residual, prediction = np.empty(assets), np.empty(assets)
    own_prediction, predicted_return = np.empty(assets), np.empty(assets)
    for asset in range(assets):
        expected, variance = 0.0, predictor.miss[asset] ** 2
        for other in range(assets):
            expected += predictor.weights[asset, other] * trusted[other]
            variance += predictor.weights[asset, other] ** 2 * unknown_variance[other]
        unit = np.sqrt(variance) * dispersion
        residual[asset] = (moves[asset] - expected) / unit
        prediction[asset] = expected / unit
        own_prediction[asset] = (expected - predictor.beta[asset] * market) / (
            predictor.spread[asset] * dispersion
        )
        predicted_return[asset] = expected * predictor.size[asset]
    return BarResiduals(residual, prediction, own, own_prediction, predicted_return, market, dispersion)
