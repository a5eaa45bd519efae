"""One bar, held against what the predictor expected of it."""

from typing import NamedTuple

import numpy as np

from models.alarm.predictor import CLIP, Predictor, follow_wildness, split_bar
from models.arrays import Floats
from models.compiled import kernel

# A neighbour whose own moves have lately been more than this many times their usual size is trusted less.
_UNRULY = 1.6


class Surprise(NamedTuple):
    """Vectors are (assets,) and NaN where an asset sits out. The bar's wildness is divided out."""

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
    wildness: float


class Mood(NamedTuple):
    """How the last few bars went."""

    wildness: Floats
    """(1,) for the market."""
    unrest: Floats
    """(assets,) the size of each asset's own moves."""


def new_mood(assets: int) -> Mood:
    return Mood(np.ones(1), np.ones(assets))


@kernel
def measure_surprise(returns: Floats, predictor: Predictor, mood: Mood) -> Surprise:
    """Updates `mood` in place."""
    assets = len(returns)
    moves, present = np.empty(assets), 0
    for asset in range(assets):
        moves[asset] = returns[asset] / predictor.size[asset]
        present += not np.isnan(moves[asset])
    market, wildness = split_bar(moves, predictor.beta, predictor.spread, mood.wildness[0])
    mood.wildness[0] = follow_wildness(mood.wildness[0], wildness)

    own, trusted, hidden = np.empty(assets), np.empty(assets), np.empty(assets)
    for asset in range(assets):
        spread = predictor.spread[asset]
        own[asset] = (moves[asset] - predictor.beta[asset] * market) / (spread * wildness)
        trust, clipped = 0.0, 0.0
        if not np.isnan(own[asset]):
            trust = min(1.0, (_UNRULY / mood.unrest[asset]) ** 2)
            clipped = min(max(own[asset], -CLIP), CLIP)
            mood.unrest[asset] += (min(abs(own[asset]), 3 * CLIP) - mood.unrest[asset]) / 6
            if present == 2:  # The "market" is half the asset to be predicted, so it cannot stand in.
                trust, clipped = 1.0, own[asset]
        trusted[asset] = predictor.beta[asset] * market + trust * clipped * spread * wildness
        # What is not known about a neighbour widens the prediction, and so accuses nobody.
        hidden[asset] = (1 - trust + abs(own[asset] - clipped) / CLIP if trust > 0 else 1.0) * spread
        hidden[asset] = min(hidden[asset], 2 * spread) ** 2 * 1.5

    residual, prediction = np.empty(assets), np.empty(assets)
    own_prediction, predicted_return = np.empty(assets), np.empty(assets)
    for asset in range(assets):
        expected, variance = 0.0, predictor.miss[asset] ** 2
        for other in range(assets):
            expected += predictor.weights[asset, other] * trusted[other]
            variance += predictor.weights[asset, other] ** 2 * hidden[other]
        unit = np.sqrt(variance) * wildness
        residual[asset] = (moves[asset] - expected) / unit
        prediction[asset] = expected / unit
        own_prediction[asset] = (expected - predictor.beta[asset] * market) / (
            predictor.spread[asset] * wildness
        )
        predicted_return[asset] = expected * predictor.size[asset]
    return Surprise(residual, prediction, own, own_prediction, predicted_return, market, wildness)
