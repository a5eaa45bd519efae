"""Turns the network's odds into evidence, discounting what a neighbour's break explains."""

import numpy as np

from models.arrays import Floats, Ints
from models.compiled import kernel

# The network is not trusted beyond this, which leaves room for an extreme move to escalate any incident.
LARGEST_FITTED = 8.0
# The plain rule: a move of this many standard deviations has about the evidence of an alert, and each
# doubling adds this much.
PLAIN_MOVE, _PLAIN_EVIDENCE, _PER_DOUBLING = 10.5, 2.3, 8.0
# How much of a neighbour's lead in evidence is taken from an asset that leans on it alone, and from the
# other end of its new link.
_NEIGHBOUR_DISCOUNT, _PARTNER_DISCOUNT = 3.0, 1.0
# A peak of evidence lasts about as long as its break goes on disturbing the predictions of others.
_FADING = 0.05


@kernel
def attribute_evidence(peaks: Floats, weights: Floats, odds: Floats, partners: Ints, move: Floats) -> Floats:
    """(bars, assets) evidence; NaN where `move` is. Advances `peaks`: each asset's fading maximum.

    `weights` are the predictor's. `partners` holds the other end of a clear new link, or -1.
    """
    bars, assets = odds.shape
    evidence, totals = np.full((bars, assets), np.nan, np.float32), np.full(assets, 1e-9)
    for asset in range(assets):
        for other in range(assets):
            totals[asset] += abs(weights[asset, other])
    for bar in range(bars):
        for asset in range(assets):
            plain = _PLAIN_EVIDENCE + _PER_DOUBLING * np.log2(move[bar, asset] / PLAIN_MOVE + 1e-9)
            peaks[asset] = max(peaks[asset] - _FADING, 0.0)
            if not np.isnan(plain):
                evidence[bar, asset] = plain
                peaks[asset] = max(peaks[asset], min(max(odds[bar, asset], plain), LARGEST_FITTED))
        for asset in range(assets):
            own = min(odds[bar, asset], LARGEST_FITTED)
            discount = 0.0
            for other in range(assets):
                lead = max(peaks[other] - peaks[asset], 0.0)
                discount += _NEIGHBOUR_DISCOUNT * (weights[asset, other] / totals[asset]) ** 2 * lead
                discount += _PARTNER_DISCOUNT * lead if other == partners[bar, asset] else 0.0
            if own - discount > evidence[bar, asset]:
                evidence[bar, asset] = own - discount
    return evidence
